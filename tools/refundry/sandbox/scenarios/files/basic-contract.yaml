# A shop that has none of the shop contract's optional additions.
shop: {preset: retail, contract: basic}
scenarios:
  - name: a basic shop's exchange is for a person
    orders:
      - &order {id: "#7201", email: b1@example.com, total: "45.00",
                lines: [{name: Jumper, price: "30.00", variant: M, variants: [M, L]}, {name: Belt, price: "15.00"}]}
    steps:
      - ticket: {order: "7201", request: exchange, items: Jumper, variant: L}
      - expect: {state: in_review, reasons: [unsupported_request], actions: []}

  - name: a basic shop cancels no single item
    orders: [{<<: *order, id: "#7202", email: b2@example.com}]
    steps:
      - ticket: {form: false, text: "Please cancel the belt from order 7202. I still want the jumper."}
      - expect: {state: in_review, reasons: [unsupported_request], actions: [], paid: []}

  - name: a basic shop is never asked to send one item again
    orders: [{<<: *order, id: "#7203", email: b3@example.com, fulfilment: delivered}]
    steps:
      - ticket: {order: "7203", request: reship, reason: missing_item, items: Belt}
      - expect: {state: in_review, reasons: [unsupported_request], actions: []}
      - click: {}
      - expect: {actions: [], paid: []}

  - name: a basic shop still sends a lost order again
    orders: [{<<: *order, id: "#7204", email: b4@example.com, fulfilment: lost}]
    steps:
      - ticket: {order: "7204", request: reship}
      - expect: {state: completed, actions: [reship], items: [Jumper/M, Belt]}

  - name: a basic shop still takes a return, and refunds it
    orders: [{<<: *order, id: "#7205", email: b5@example.com, fulfilment: delivered}]
    steps:
      - ticket: {order: "7205", reason: changed_mind, items: Belt}
      - order: {id: "#7205", lines: [{name: Jumper, price: "30.00"}, {name: Belt, price: "15.00", returned: 1}]}
      - reply: {text: "Any news?"}
      - expect: {state: completed, actions: [open_return], paid: ["15.00"]}
