shop: {preset: home-services}
scenarios:
  - name: a redo is offered first
    orders: [{id: INV-5001, email: al@example.com, total: "180.00", paid: -3d, fulfilment: delivered, fulfilled: -3d}]
    steps:
      - ticket: {order: INV-5001, reason: service_failed}
      - expect: {state: waiting, reasons: [offer_made], paid: [], actions: []}
      - reply: {text: "Yes"}
      - expect: {state: completed, actions: [redo], paid: []}

  - name: then credit
    orders: [{id: INV-5002, email: bi@example.com, total: "180.00", paid: -3d, fulfilment: delivered, fulfilled: -3d}]
    steps:
      - ticket: {order: INV-5002, reason: service_failed}
      - reply: {text: "No thanks"}
      - reply: {text: "Yes"}
      - expect: {state: completed, actions: [credit], paid: []}

  - name: then half, then all of it
    orders: [{id: INV-5003, email: co@example.com, total: "180.00", paid: -3d, fulfilment: delivered, fulfilled: -3d}]
    steps:
      - ticket: {order: INV-5003, reason: service_failed}
      - reply: {text: "No"}
      - reply: {text: "No"}
      - expect: {state: waiting, reasons: [offer_made], paid: []}
      - reply: {text: "No"}
      - expect: {state: completed, actions: [], paid: ["180.00"]}

  - name: money taken by mistake is never bargained over
    orders: [{id: INV-5004, email: du@example.com, total: "90.00", payments: ["90.00", "90.00"], fulfilment: delivered, fulfilled: -1d}]
    steps:
      - ticket: {order: INV-5004}
      - expect: {state: completed, rule: duplicate_charge, paid: ["90.00"], replies: 1}

  - name: a waived fee is only the fee
    orders:
      - {id: INV-5005, email: em@example.com, total: "445.00", paid: -3d, fulfilment: delivered, fulfilled: -3d,
         lines: [{name: Call-out, price: "45.00", fee: true}, {name: Repair, price: "400.00"}]}
    steps:
      - ticket: {order: INV-5005, reason: service_failed, remedy: waive_fee}
      - expect: {state: completed, paid: ["45.00"]}

  - name: asking for the money skips the other offers, and a maybe is no yes
    orders: [{id: INV-5006, email: fi@example.com, total: "180.00", fulfilment: delivered}]
    steps:
      - ticket: {order: INV-5006, reason: service_failed}
      - reply: {text: "Maybe. Let me think about it."}
      - expect: {state: waiting, reasons: [offer_made], actions: []}
      - reply: {text: "No, I want my money back"}
      - expect: {state: completed, actions: [], paid: ["180.00"]}

  - name: half is half
    orders: [{id: INV-5007, email: go@example.com, total: "90.01", fulfilment: delivered}]
    steps:
      - ticket: {order: INV-5007, reason: service_failed}
      - reply: {text: "No"}
      - reply: {text: "No"}
      - reply: {text: "OK"}
      - expect: {state: completed, paid: ["45.01"]}

  - name: a redo whose reply is lost is booked once
    orders: [{id: INV-5008, email: hu@example.com, total: "90.00", fulfilment: delivered}]
    steps:
      - shop: lose_reply
      - ticket: {order: INV-5008, reason: service_failed, remedy: redo}
      - expect: {state: completed, actions: [redo], replies: 1}

  - name: a waived fee whose reply is lost is refunded once
    orders:
      - {id: INV-5009, email: iz@example.com, total: "145.00", fulfilment: delivered,
         lines: [{name: Call-out, price: "45.00", fee: true}, {name: Repair, price: "100.00"}]}
    steps:
      - gateway: lose_reply
      - ticket: {order: INV-5009, reason: service_failed, remedy: waive_fee}
      - expect: {state: completed, paid: ["45.00"], replies: 1}
