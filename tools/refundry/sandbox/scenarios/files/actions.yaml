# Order actions, items and returns: the awkward cases.
shop: {preset: retail, policy: {returns: {fee: "2.00"}}}
scenarios:
  - name: a cancellation whose reply is lost happens once, and so does its refund
    orders: [{id: "#8001", email: aya@example.com, total: "42.00", payments: ["30.00", "12.00"]}]
    steps:
      - shop: lose_reply
      - ticket: {order: "8001", request: cancel_order}
      - reply: {text: "Yes"}
      - expect: {state: completed, actions: [cancel_order], paid: ["30.00", "12.00"], replies: 2}

  - name: a new address whose reply is lost is set once
    orders: [{id: "#8002", email: bo@example.com, total: "30.00"}]
    steps:
      - shop: lose_reply
      - ticket: {order: "8002", request: change_address, address: "Hauptstr. 5, 10115 Berlin, Deutschland"}
      - reply: {text: "Ja"}
      - expect: {state: completed, actions: [change_address]}

  - name: a replacement whose reply is lost is sent once
    orders: [{id: "#8003", email: cem@example.com, total: "30.00", fulfilment: lost}]
    steps:
      - shop: lose_reply
      - ticket: {order: "8003", request: reship}
      - expect: {state: completed, actions: [reship], replies: 1}

  - name: credit whose reply is lost is granted once, and is the order's one remedy
    orders: [{id: "#8004", email: dee@example.com, total: "30.00", fulfilment: delivered}]
    steps:
      - shop: lose_reply
      - ticket: {order: "8004", reason: damaged, remedy: credit}
      - expect: {state: completed, rule: damaged, actions: [credit], paid: []}
      - ticket: {order: "8004", reason: changed_mind, request: reship}
      - expect: {state: rejected, reasons: [already_credited], actions: [credit]}

  - name: a return whose reply is lost is opened once, and its fee is kept back
    orders:
      - {id: "#8005", email: eli@example.com, total: "40.00", fulfilment: delivered,
         lines: [{name: Socks, price: "10.00", quantity: 3}, {name: Cap, price: "25.00"}]}
    steps:
      - shop: lose_reply
      - ticket: {order: "8005", reason: changed_mind, items: ["2 x socks"]}
      - reply: {text: "I posted them."}
      - expect: {state: waiting, reasons: [awaiting_return], paid: [], replies: 2}
      - order: {id: "#8005", lines: [{name: Socks, price: "10.00", quantity: 3, returned: 2}, {name: Cap, price: "25.00"}]}
      - reply: {text: "Any news?"}
      - expect: {state: completed, rule: returned, paid: ["4.66"]}

  - name: a cancellation that the shop refuses refunds nothing
    orders: [{id: "#8006", email: fay@example.com, total: "42.00"}]
    steps:
      - shop: decline
      - ticket: {order: "8006", request: cancel_order}
      - reply: {text: "Yes"}
      - expect: {state: in_review, reasons: [payout_failed], actions: [], paid: []}

  - name: a cancelled order whose refund fails is paid by a person
    orders: [{id: "#8007", email: gus@example.com, total: "42.00"}]
    steps:
      - gateway: decline
      - ticket: {order: "8007", request: cancel_order}
      - reply: {text: "Yes"}
      - expect: {state: in_review, reasons: [payout_failed], actions: [cancel_order], paid: []}
      - click: {by: approver, action: approve, reason: shop_error}
      - expect: {state: completed, actions: [cancel_order], paid: ["42.00"]}

  - name: a large cancellation waits for an approver, who cannot pick the amount
    orders: [{id: "#8008", email: hal@example.com, total: "280.00"}]
    steps:
      - ticket: {order: "8008", request: cancel_order}
      - reply: {text: "Yes"}
      - click: {by: approver, action: approve, amount: "100.00"}
      - expect: {state: in_review, reasons: [needs_approval], actions: []}
      - click: {by: approver, action: approve}
      - expect: {state: completed, actions: [cancel_order], paid: ["280.00"]}

  - name: a yes to one address is no yes to the next
    orders: [{id: "#8009", email: ida@example.com, total: "30.00"}]
    steps:
      - ticket: {order: "8009", request: change_address}
      - expect: {state: waiting, reasons: [address_missing]}
      - reply: {text: "5 Elm Row, Portland, OR 97201"}
      - reply: {text: "Yes, but make it: 7 Oak Lane, Portland, OR 97202"}
      - expect: {state: waiting, reasons: [confirm_action], actions: []}
      - reply: {text: "No"}
      - expect: {state: in_review, reasons: [request_withdrawn], actions: []}

  - name: the item is matched from the words, and not the one that is fine
    orders:
      - {id: "#8010", email: jo@example.com, total: "37.80", fulfilment: delivered,
         lines: [{name: Blue Mug, price: "12.00"}, {name: Blue Teapot, price: "30.00"}]}
    steps:
      - ticket: {order: "8010", reason: damaged, text: "The teapot is fine but the mug is cracked."}
      - expect: {state: waiting, reasons: [confirm_action], paid: []}
      - reply: {text: "Yes"}
      - expect: {state: completed, paid: ["10.80"]}

  - name: items and photo are asked for together, and a number off the list picks nothing
    orders:
      - {id: "#8011", email: kim@example.com, total: "150.00", fulfilment: delivered,
         lines: [{name: "Lamp {{ticket.id}}", price: "60.00"}, {name: Rug, price: "90.00"}]}
    steps:
      - ticket: {order: "8011", reason: damaged}
      - expect: {state: waiting, reasons: [items_missing, photo_missing], replies: 1}
      - reply: {text: "2, 3", photo: true}
      - expect: {state: waiting, reasons: [items_missing], paid: []}
      - reply: {text: "2"}
      - expect: {state: completed, paid: ["90.00"]}

  - name: a final sale is not returned
    orders:
      - {id: "#8012", email: lee@example.com, total: "20.00", fulfilment: delivered,
         lines: [{name: Earrings, price: "20.00", final_sale: true}]}
    steps:
      - ticket: {order: "8012", reason: changed_mind}
      - expect: {state: in_review, reasons: [not_eligible, final_sale]}

  - name: where is my refund starts no new one
    orders: [{id: "#8013", email: max@example.com, total: "30.00", fulfilment: delivered}]
    steps:
      - ticket: {order: "8013", reason: damaged, amount: "10"}
      - reply: {text: "Where is my refund?"}
      - expect: {state: completed, status: solved, replies: 2}
      - ticket: {order: "8013", reason: damaged, text: "I have not received my refund."}
      - expect: {state: completed, paid: ["10.00"], replies: 1}

  - name: a stranger is not told where the parcel is
    orders: [{id: "#8014", email: nia@example.com, total: "30.00", fulfilment: shipped}]
    steps:
      - ticket: {order: "8014", request: track_order, from: porch@example.com}
      - expect: {state: in_review, reasons: [identity_mismatch]}
