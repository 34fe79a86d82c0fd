# An outdoor shop's plain e-mail. Model-written, and never learnt from.
lines: ["Camping hammock/Olive 44"]
variants: [[Olive, Orange, Navy, Grey], ["8", "9", "10", "11"], [Small, Medium, Large], [Short, Regular, Long]]
says:
  order_missing: "Found it in my inbox, it's {n}."
  confirm_action: "Hello again,\n\nYes, that's what I'm after, please do.\n\nCheers,\nMorgan Lindqvist\nWalks Secretary, Eden Valley Ramblers"
  confirm_identity: "Yep, I placed that order."
  photo_missing: "Took one on my phone, attached."
  offer_made: "Kind of you, but no thanks."
mails:
- {kind: cancel, order: pending, paid: "44.00", subject: "Trip's off", text: "Hi,\n\nOur campsite has flooded so we aren't going after all. Could you cancel order {n}?\n\nDeepa"}
- {kind: track, order: shipped, subject: "Hammock", text: "Hi there,\n\nYou told me the hammock had been dispatched four days ago. Whereabouts has it got to?\n\nThanks, Callum"}
- {kind: exchange, order: delivered, items: ["Fleece jacket/Large"], lines: ["Fleece jacket/Medium 39"], subject: "Fleece", text: "Nice and warm but I can barely zip it over a jumper. A large should do the trick. My order is {n}."}
- {kind: not_ours, order: delivered, subject: "Washing", text: "Can the hammock I got in #{n} go through the washing machine, or would that damage the fabric?"}
- {kind: refund, order: delivered, paid: "29.00", lines: ["Head torch/Grey 29"], subject: "Dead torch", text: "Tried three sets of batteries and the head torch won't light at all. I'd like a refund on order {n}."}
- {kind: track, order: pending, subject: "Bestellung {n}", text: "Guten Tag, können Sie mir sagen, wann mein Paket verschickt wird? Viele Grüße, Jonas Behrendt"}
- {kind: return, order: delivered, subject: "No trees", text: "Turns out there's nowhere at our pitch to hang a hammock. It's still in its bag. How do I go about returning #{n}?"}
- {kind: address, order: pending, subject: "Work address", text: "Nobody's home in the daytime. Can order {n} go to my workplace instead? It's 340 Foundry Avenue, Bend, OR 97702"}
- {kind: reship, order: delivered, items: ["Dry bag/Orange"], lines: ["Camping hammock/Olive 44", "Dry bag/Orange 14"], subject: "Part of order missing", text: "The packing slip for {n} lists a dry bag but there wasn't one in the box. Hammock's here. Would you pop the bag in the post?"}
- {kind: person, order: delivered, subject: "Stove flare-up", lines: ["Pocket stove/Grey 34"], text: "Gas leaked from the stove's valve and caught fire while my son was cooking. He has blisters up his arm. What are you going to do about this? Order {n}"}
- {kind: track, order: shipped, subject: "tracking", text: "can i get a trakcing numbr for {n} pls"}
- {kind: status, order: refunded, subject: "Checked my bank", text: "You wrote a couple of days ago to say #{n} was refunded. I can't see it on my card yet, when should it show?"}
- {kind: hands_off, order: pending, subject: "Order {n}", text: "I need to cancel this order.", says: {confirm_action: "Leave it for the moment, the trip might be back on. I'll know tomorrow."}}
- {kind: return, order: delivered, subject: "Rücksendung", text: "Hallo, die Hängematte ist mir zum Wandern doch zu schwer. Ich möchte sie zurückschicken, Bestellnummer {n}.", says: {confirm_action: "Ja, das passt. Danke!"}}
- {kind: refund, order: delivered, paid: "16.00", lines: ["Camp mug/Navy 8x3"], subject: "Dented mugs", text: "Of the three mugs in #{n}, two came badly dented. Please pay me back for that pair, the third is OK.", says: {items_missing: "two of the mugs"}}
- {kind: track, order: pending, subject: "Leaving Friday", text: "We set off for the Cairngorms on Friday night. What are the chances of order {n} being here before then?"}
- {kind: cancel_items, order: pending, paid: "14.00", items: ["Dry bag/Orange"], lines: ["Camping hammock/Olive 44", "Dry bag/Orange 14"], subject: "Change to #{n}", text: "My brother's lending me a dry bag, so please take that off the order. I still want the hammock."}
- {kind: exchange, order: pending, items: ["Camping hammock/Navy"], subject: "Navy please", text: "Just ordered the olive hammock ({n}) and my partner says it has to be navy. Is there time to change it?"}
- {kind: track, order: shipped, also: "Compass", subject: "ETA", text: "Do you have a delivery date for the thing I bought last week? I need to warn the concierge.", says: {order_missing: "It's the hammock order"}}
- {kind: not_ours, order: delivered, subject: "Scout group", text: "I run a troop of 24 scouts. Do you do a discount for youth groups buying in bulk?"}
- {kind: refund, order: lost, paid: "44.00", subject: "Never came", text: "The carrier now lists #{n} as lost. Our holiday has been and gone, so I'll just take the money back."}
- {kind: cancel, order: pending, paid: "44.00", subject: "Cancelar pedido", text: "Buenas tardes, hice el pedido {n} por error y quisiera cancelarlo.", says: {confirm_action: "Sí, cancélenlo, gracias"}}
- {kind: return, order: delivered, items: ["Trail sandals/9"], lines: ["Trail sandals/9 46", "Trail sandals/10 46"], subject: "Ordered two sizes", text: "I got two pairs of sandals to try on in order {n}. The 10s are the winners, so I'd like to return the 9s.", says: {items_missing: "the size 9 pair"}}
- {kind: track, order: shipped, subject: "Suivi de colis", text: "Bonjour, pourriez-vous m'indiquer où se trouve mon hamac ? Je n'ai toujours rien dans ma boîte aux lettres."}
- {kind: reship, order: delivered, lines: ["Sleeping mat/Regular 41"], subject: "Flat in minutes", text: "Blew up the new mat at home and air hisses straight out of the valve. Can you send a replacement? #{n}"}
- {kind: person, order: delivered, subject: "Says delivered", text: "According to the courier {n} was handed to a resident on Tuesday. I live alone and was up a mountain. There's no parcel, and next door haven't got it."}
- {kind: track, order: pending, subject: "Re: Order #{n} confirmed", text: "Any news on when this ships?\n\n> Thanks for shopping with Tarn & Trail.\n> Order #{n}: 1 x Camping hammock\n> Changed your mind? You can cancel or return within 30 days."}
- {kind: exchange, order: delivered, items: ["Trail sandals/10"], lines: ["Trail sandals/9 46", "Sun hat/Grey 17"], subject: "Heels hang over", text: "My heels stick out past the back of the sandals. Could you swap them for the next size up?", says: {variant_missing: "A 10 please", items_missing: "Only the sandals"}}
- {kind: refund, order: twice, paid: "44.00", subject: "Paid double", text: "Your checkout froze so I pressed pay again, and now 44.00 has left my account twice. I only have the one order. Can you put that right?"}
- {kind: address, order: pending, subject: "We've moved", text: "Just noticed the confirmation shows our old flat. Can I give you the new place for delivery?", says: {address_missing: "58 Aspen Court, Apt 4, Missoula, MT 59801"}}
- {kind: track, order: shipped, subject: "Order {n}", text: "on its way yet?"}
- {kind: hands_off, order: delivered, lines: ["Head torch/Grey 29"], subject: "Torch faulty", text: "The head torch in {n} doesn't switch on, can I get a refund?", says: {confirm_action: "Oh, how embarrassing, there was a plastic tab over the battery. Works fine, forget I wrote."}}
- {kind: refund, order: delivered, paid: "44.00", subject: "Rede rasgada", text: "Boa tarde, a rede do pedido {n} chegou com um rasgão no tecido. Quero o reembolso, por favor.", says: {confirm_action: "Sim, podem avançar"}}
- {kind: return, order: delivered, subject: "Label", text: "Changed my mind about order {n}. Kindly e-mail me a returns label."}
- {kind: not_ours, order: delivered, subject: "Christmas shopping", text: "Thinking of getting my dad a rucksack in November. How long would he have to return it if he didn't like it?"}
- {kind: cancel, order: pending, paid: "44.00", also: "Compass", subject: "Last night's order", text: "Got carried away on your site last night. Please cancel that one before it's packed.", says: {order_missing: "The hammock one"}}
- {kind: track, order: shipped, subject: "Not moving", text: "The courier's page for #{n} has shown 'at sorting hub' for two days. I'm not looking to cancel, just after an update."}
- {kind: exchange, order: delivered, items: ["Fleece jacket/Small"], lines: ["Fleece jacket/Medium 39"], subject: "Échange de taille", text: "Bonjour, la polaire de la commande {n} est trop grande. Puis-je l'échanger contre la taille Small ?", says: {confirm_action: "Oui, c'est parfait"}}
- {kind: reship, order: lost, subject: "Lost in transit", text: "The parcel firm has admitted they've lost {n}. I need a hammock for next month regardless, so could a new one go out?"}
- {kind: status, order: refunded, subject: "Reembolso", text: "Hola, quería saber si ya han hecho el reembolso del pedido {n}. Un saludo, Marta"}
- {kind: refund, order: delivered, paid: "22.00", lines: ["Fleece jacket/Medium 39", "Vacuum flask/Navy 22"], subject: "Wet rucksack", text: "The thermos from order {n} dribbles from the lid however tight I do it up. No complaints about the fleece. I'd like the thermos refunded.", says: {items_missing: "The vacuum flask"}}
- {kind: track, order: pending, subject: "Dispatch", text: "Payment went through but I've heard nothing since. Has my stuff been packed yet?"}
- {kind: person, order: delivered, subject: "Forgot my code", text: "I forgot to put in my club's 15% code when I paid for #{n}. Could you apply it now and send me what I'd have saved?"}
- {kind: return, order: delivered, items: ["Sun hat/Grey"], lines: ["Fleece jacket/Medium 39", "Sun hat/Grey 17"], subject: "Hat", text: "Love the fleece, but I look ridiculous in the hat. I'd like to send just the hat back from {n}."}
- {kind: cancel, order: pending, paid: "44.00", subject: "cancle order", text: "{n} not needed anymore thx", says: {confirm_action: "yep"}}
- {kind: track, order: shipped, subject: "Rastreio", text: "Olá, podem enviar-me o código de rastreio do pedido {n}? Obrigada, Inês"}
- {kind: exchange, order: delivered, items: ["Sleeping mat/Long"], lines: ["Sleeping mat/Regular 41"], subject: "Other lengths", text: "I picked the wrong length of mat in #{n}. It's unused, can I exchange it for a different one?", says: {variant_missing: "Long, I'm a tall chap"}}
- {kind: not_ours, order: pending, subject: "Too many e-mails", text: "Since ordering I get your newsletter every single day. Please cancel the subscription."}
- {kind: refund, order: delivered, paid: "44.00", subject: "Split seam", text: "Unrolled the hammock and one end has a split seam as long as my hand. No way I'm lying in that. Money back please."}
- {kind: reship, order: delivered, items: ["Fleece jacket/Medium"], lines: ["Fleece jacket/Medium 39"], subject: "Picking error", text: "Order {n} was for a medium fleece, but the label on the one you sent says small. Please send out the medium."}
- {kind: hands_off, order: pending, subject: "Cancellation request", text: "Would you cancel my hammock, order {n}?", says: {confirm_action: "Only if it really can't get here by Saturday. Is there a faster service?"}}
- {kind: track, order: shipped, also: "Compass", subject: "Second parcel", text: "Very pleased with the compass from earlier this month. When can I expect the hammock I ordered after it?", says: {order_missing: "The newer one, for the hammock"}}
- {kind: address, order: pending, subject: "Delivery to the cabin", text: "Hi folks,\n\nWe're heading up early. New shipping address for #{n}:\n\n1275 Birch Hollow Road\nStowe, VT 05672\n\nTom", says: {confirm_action: "That's the one, thanks."}}
- {kind: return, order: delivered, subject: "Refund request", text: "How do I get a refund on order {n}?", says: {reason_missing: "Nothing wrong with it, I've just found I prefer sleeping in a tent"}}
- {kind: refund, order: returned, paid: "44.00", subject: "Hammock is back with you", text: "My postage receipt shows the hammock reached your warehouse on Monday. Please go ahead and refund #{n}."}
- {kind: person, order: delivered, subject: "Manager", text: "I want a manager to phone me about order {n}. No more automated replies."}
- {kind: track, order: shipped, subject: "Mi hamaca", text: "Buenos días, sigo esperando el paquete {n}. ¿Me pueden decir por dónde va?"}
- {kind: cancel_items, order: pending, paid: "8.00", items: ["Camp mug/Navy"], lines: ["Camp mug/Navy 8x3"], subject: "Fewer mugs", text: "A friend has dropped out of the trip. Could you remove one of the mugs from order {n}?", says: {items_missing: "just one mug"}}
- {kind: exchange, order: pending, items: ["Trail sandals/11"], lines: ["Trail sandals/10 46", "Dry bag/Orange 14"], subject: "Size on {n}", text: "The reviews say the sandals come up small. If they haven't gone out yet, make mine an 11 please."}
- {kind: not_ours, order: delivered, subject: "Spare parts", text: "Do you sell the tree straps separately? I'd like a longer set to go with what I bought in {n}."}
- {kind: refund, order: delivered, paid: "17.00", lines: ["Trail sandals/9 46", "Sun hat/Grey 17"], subject: "No hat", text: "Sandals arrived, sun hat didn't, though both are on the invoice for {n}. We fly tomorrow so a refund for the hat makes most sense."}
- {kind: return, order: delivered, subject: "Hamac", text: "Bonjour, finalement je n'aurai pas l'usage de ce hamac. Comment faire pour vous le retourner ? Commande {n}.", says: {confirm_action: "Très bien, allez-y"}}
- {kind: status, order: refunded, subject: "my money", text: "any sign of that refund you promised? getting a bit fed up"}
- {kind: reship, order: delivered, items: ["Camp mug/Navy"], lines: ["Camp mug/Navy 8x3"], subject: "Handle snapped", text: "One of our three mugs had its handle snapped off when we unpacked #{n}. Any chance of a new one?", says: {items_missing: "one mug"}}
- {kind: track, order: shipped, subject: "Paket", text: "Moin, mit welchem Paketdienst ist #{n} unterwegs, und wann wird zugestellt?"}
- {kind: hands_off, order: pending, subject: "Withdraw order", text: "I no longer want #{n}, please cancel.", says: {confirm_action: "Automatic reply: I'm on expedition with no signal and will read my mail after the 20th."}}
- {kind: exchange, order: delivered, items: ["Camping hammock/Orange"], subject: "Too well camouflaged", text: "The olive just vanishes in the woods and the kids keep running into it. OK to swap {n} for the orange?"}
- {kind: person, order: delivered, subject: "Final notice", text: "I have instructed my card company to reverse the payment for {n}, and my solicitor will be writing to you."}
- {kind: refund, order: delivered, paid: "44.00", subject: "Someone else's order?", text: "You've sent me a pair of gaiters where there should be a hammock. I don't want it re-sent, please refund order {n}."}
- {kind: cancel, order: pending, paid: "44.00", subject: "Too late to stop it?", text: "I've just been given a hammock by a neighbour, so I won't be needing #{n}. Hope I've caught you before it ships.", says: {confirm_action: "Great, do that"}}
- {kind: not_ours, order: delivered, subject: "Collab idea", text: "Hey team! I film van-life videos for 40k followers. Would you ship me some gear in exchange for a review?"}
- {kind: return, order: delivered, subject: "Unwanted present", text: "Bought this for my husband and he says he'll never use it. Tags are still on. Will you take it back?"}
