# How a conversation goes on, in each state.
shop: {preset: academy, time_zone: Pacific/Auckland}
scenarios:
  - name: day seven is still in time
    orders: [{id: ORD-6001, email: ama@example.com, total: "45.00", paid: -7d}]
    steps:
      - ticket: {order: " ord-6001 ", from: AMA@example.com}
      - expect: {state: completed, rule: withdrawal, paid: ["45.00"]}

  - name: thanks is solved again in silence, and anything else goes to a person
    orders: [{id: ORD-6002, email: bas@example.com, total: "45.00"}]
    steps:
      - ticket: {order: ORD-6002}
      - reply: {text: "Thank you so much!\n\nBas"}
      - expect: {state: completed, status: solved, replies: 1, notes: 0}
      - reply: {text: "Thanks, but nothing has arrived."}
      - expect: {state: in_review, reasons: [customer_replied], status: open, paid: ["45.00"]}

  - name: after two asks a person takes over
    steps:
      - ticket: {from: cle@example.com}
      - reply: {text: "I cannot find it."}
      - expect: {state: waiting, reasons: [order_missing], replies: 2}
      - reply: {text: "No idea, sorry."}
      - expect: {state: in_review, reasons: [order_missing], replies: 3, notes: 1}

  - name: two different numbers are none
    orders:
      - {id: ORD-6004, email: dag@example.com, total: "45.00"}
      - {id: ORD-6005, email: dag@example.com, total: "30.00"}
    steps:
      - ticket: {text: "It was ORD-6004 or ORD-6005."}
      - expect: {state: waiting, reasons: [order_missing], paid: []}
      - reply: {text: "Sorry, I meant ORD-6005."}
      - expect: {state: completed, paid: ["30.00"]}

  - name: a stranger's reply is not the requester's
    orders: [{id: ORD-6006, email: efe@example.com, total: "45.00"}]
    steps:
      - ticket: {}
      - reply: {text: ORD-6006, from: passer-by@example.com}
      - expect: {state: waiting, paid: [], replies: 1}

  - name: a second signed-out message confirms nothing, and no means no
    orders: [{id: ORD-6007, email: fia@example.com, total: "45.00"}]
    steps:
      - ticket: {order: ORD-6007, signed_in: false}
      - reply: {text: "Yes", signed_in: false}
      - expect: {state: waiting, reasons: [confirm_identity], paid: []}
      - reply: {text: "No"}
      - expect: {state: in_review, reasons: [request_withdrawn], paid: []}

  - name: a refund asked for by e-mail is confirmed first
    orders: [{id: ORD-6008, email: gio@example.com, total: "45.00"}]
    steps:
      - ticket: {form: false, text: "Please refund order ORD-6008."}
      - expect: {state: waiting, reasons: [confirm_action], paid: []}
      - reply: {text: "Let me think about it for a day."}
      - expect: {state: waiting, reasons: [confirm_action], paid: []}
      - reply: {text: "Yes please"}
      - expect: {state: completed, paid: ["45.00"]}

  - name: an e-mail that is not ours is left untouched
    orders: [{id: ORD-6009, email: hua@example.com, total: "45.00"}]
    steps:
      - ticket: {form: false, text: "Which room is the class for ORD-6009 in?"}
      - expect: {state: null, status: new, replies: 0, notes: 0}

  - name: never mind
    orders: [{id: ORD-6010, email: ife@example.com, total: "45.00"}]
    steps:
      - ticket: {}
      - reply: {text: "It is ORD-6010, but never mind, I will come after all."}
      - expect: {state: in_review, reasons: [request_withdrawn], paid: []}

  - name: a refund that is still pending is not called already refunded
    orders: [{id: ORD-6011, email: jun@example.com, total: "45.00"}]
    steps:
      - gateway: pending
      - ticket: {order: ORD-6011}
      - ticket: {order: ORD-6011}
      - expect: {state: in_review, reasons: [order_limit], paid: []}

  - name: part was refunded by hand
    orders: [{id: ORD-6012, email: kai@example.com, total: "45.00", refunded: [{amount: "5.00", at: -1h}]}]
    steps:
      - ticket: {order: ORD-6012}
      - expect: {state: in_review, rule: withdrawal, reasons: [order_limit], paid: []}

  - name: half of a split refund is declined
    orders: [{id: ORD-6013, email: lux@example.com, total: "50.00", payments: ["30.00", "20.00"]}]
    steps:
      - gateway: decline
      - ticket: {order: ORD-6013}
      - expect: {state: in_review, reasons: [payout_failed], paid: ["30.00"], replies: 1}
