resources: [../../template]
nameSuffix: -decision
labels: [{pairs: {app.kubernetes.io/component: decision}, includeSelectors: true}]
transformers: [../../wiring]
