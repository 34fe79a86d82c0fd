resources: [../../template]
nameSuffix: -intake
labels: [{pairs: {app.kubernetes.io/component: intake}, includeSelectors: true}]
transformers: [../../wiring]
