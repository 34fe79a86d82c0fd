# A shop that buys return labels from EasyPost, and refunds on the carrier's first scan.
shop:
  preset: retail
  labels: true
  policy: {returns: {refund_on: first_scan}}
scenarios:
  - name: a return gets a label, and is refunded when the carrier has it
    show: true
    orders:
      - {id: "#9101", email: noor@example.com, total: "40.00", fulfilment: delivered,
         lines: [{name: Teapot, price: "40.00"}]}
    steps:
      - ticket: {order: "9101", name: Noor Haddad, reason: changed_mind, text: "It is too big for us."}
      - expect: {state: waiting, reasons: [awaiting_return], paid: [], replies: 1}
      - parcel: in_transit
      - expect: {state: completed, rule: returned, paid: ["40.00"], status: solved, replies: 2}

  - name: a parcel that goes back to the customer after its refund reaches a person
    orders:
      - {id: "#9102", email: omar@example.com, total: "24.00", fulfilment: delivered,
         lines: [{name: Milk jug, price: "24.00"}]}
    steps:
      - ticket: {order: "9102", reason: changed_mind}
      - parcel: in_transit
      - parcel: return_to_sender
      - expect: {state: in_review, reasons: [return_undeliverable], paid: ["24.00"], notes: 1}
