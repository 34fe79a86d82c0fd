shop: {preset: retail}
scenarios:
  - name: a dispute is fought, at an approver's click
    orders: [{id: "#7001", email: zoe@example.com, total: "120.00", paid: -20d, fulfilment: delivered, fulfilled: -16d}]
    steps:
      - chargeback: {order: "#7001", reason: product_not_received}
      - expect: {state: in_review, submissions: 0, status: open}
      - click: {by: approver, action: submit}
      - expect: {state: completed, reasons: [evidence_submitted], submissions: 1}
