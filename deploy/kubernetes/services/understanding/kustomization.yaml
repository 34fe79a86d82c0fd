resources: [../../template]
nameSuffix: -understanding
labels: [{pairs: {app.kubernetes.io/component: understanding}, includeSelectors: true}]
transformers: [../../wiring]
