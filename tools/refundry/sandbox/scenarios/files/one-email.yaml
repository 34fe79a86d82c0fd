# One plain e-mail, which `refundry demo` prints in full.
shop: {preset: retail}
scenarios:
  - name: a plain e-mail, our proposal, a yes and one refund
    show: true
    orders:
      - {id: "#1042", email: maya@example.com, total: "46.00", paid: -6d, fulfilment: delivered, fulfilled: -2d,
         lines: [{name: Salt & pepper mills, price: "28.00"}, {name: Tea towel, variant: Blue, price: "18.00"}]}
    steps:
      - ticket:
          form: false
          name: Maya Okafor
          subject: "Order #1042"
          text: "Hello,\n\nThe salt & pepper mills arrived broken. Could I have a refund for them?\n\nMaya Okafor\nOkafor Catering"
      - expect: {state: waiting, reasons: [confirm_action], paid: [], replies: 1}
      - reply: {text: "Yes please\n\nKind regards,\nMaya Okafor\nOkafor Catering"}
      - expect: {state: completed, rule: damaged, paid: ["28.00"], status: solved, replies: 2}
