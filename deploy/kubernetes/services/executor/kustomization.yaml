resources: [../../template]
nameSuffix: -executor
labels: [{pairs: {app.kubernetes.io/component: executor}, includeSelectors: true}]
transformers: [../../wiring]
