# Plain e-mails, with no form. Each ends within two replies.
shop: {preset: retail}
scenarios:
  - name: a refund, with no number and no photo
    orders:
      - {id: "#9001", email: ann@example.com, total: "102.00", fulfilment: delivered,
         lines: [{name: Mug, price: "12.00"}, {name: Vase, price: "90.00"}]}
    steps:
      - ticket: {form: false, text: "Hello,\nThe vase arrived broken. I would like a refund.\nAnn"}
      - expect: {state: waiting, reasons: [photo_missing, confirm_action], paid: []}
      - reply: {text: "Yes, here it is", photo: true}
      - expect: {state: completed, rule: damaged, paid: ["90.00"]}

  - name: a refund, with neither a reason nor an item
    orders:
      - {id: "#9002", email: ben@example.com, total: "42.00", fulfilment: delivered,
         lines: [{name: Mug, price: "12.00"}, {name: Teapot, price: "30.00"}]}
    steps:
      - ticket: {form: false, subject: "Order 9002", text: "Please refund me."}
      - reply: {text: "It arrived damaged"}
      - reply: {text: "2"}
      - expect: {state: completed, paid: ["30.00"]}

  - name: a return
    orders: [{id: "#9003", email: cal@example.com, total: "20.00", fulfilment: delivered}]
    steps:
      - ticket: {form: false, text: "I would like to return #9003, it does not fit."}
      - reply: {text: "Yes"}
      - expect: {state: waiting, reasons: [awaiting_return]}
      - order: {id: "#9003", lines: [{name: Hat, price: "20.00", returned: 1}]}
      - reply: {text: "It is with you now."}
      - expect: {state: completed, rule: returned, paid: ["20.00"]}

  - name: a cancellation, in Spanish
    orders: [{id: "#9004", email: dora@example.com, total: "42.00"}]
    steps:
      - ticket: {form: false, locale: es, text: "Hola, quiero cancelar mi pedido."}
      - reply: {text: "Sí, gracias"}
      - expect: {state: completed, actions: [cancel_order], paid: ["42.00"]}

  - name: a new address, with neither a number nor the address
    orders: [{id: "#9005", email: eve@example.com, total: "30.00"}]
    steps:
      - ticket: {form: false, text: "I need to change my delivery address."}
      - expect: {state: waiting, reasons: [address_missing], replies: 1}
      - reply: {text: "It is order 9005. Send it to 5 Elm Row, Apt #4410, Portland, OR 97201 please."}
      - reply: {text: "yes"}
      - expect: {state: completed, actions: [change_address]}

  - name: tracking
    orders: [{id: "#9006", email: flo@example.com, total: "30.00", fulfilment: shipped}]
    steps:
      - ticket: {form: false, text: "Where is my parcel? My phone is +1 5035550100."}
      - expect: {state: completed, replies: 1, paid: [], actions: []}

  - name: a replacement
    orders: [{id: "#9007", email: gil@example.com, total: "30.00", fulfilment: lost}]
    steps:
      - ticket: {form: false, text: "Order #9007 never came. Can you send it again?"}
      - expect: {state: waiting, reasons: [confirm_action], actions: []}
      - reply: {text: "Yes please\n\nOn Monday, Shop wrote:\n> reply no, or #1234"}
      - expect: {state: completed, actions: [reship]}

  - name: a refund's status
    orders: [{id: "#9008", email: hob@example.com, total: "30.00", refunded: {amount: "30.00", at: -2d}}]
    steps:
      - ticket: {form: false, text: "Where is my refund for #9008?"}
      - expect: {state: completed, paid: [], replies: 1}

  - name: asking how is not asking for
    orders: [{id: "#9009", email: ian@example.com, total: "30.00", fulfilment: seller_cancelled}]
    steps:
      - ticket: {form: false, text: "How do I get a refund? It is about #9009."}
      - reply: {text: "Automatic reply: yes, I am away."}
      - expect: {state: waiting, reasons: [confirm_action], paid: [], replies: 1, status: pending}

  - name: a doubtful sender is not shown anyone's orders
    orders: [{id: "#9010", email: jan@example.com, total: "30.00", fulfilment: shipped}]
    steps:
      - ticket: {form: false, signed_in: false, text: "Where is my order?"}
      - reply: {text: "1", signed_in: false}
      - expect: {state: waiting, reasons: [order_missing]}
