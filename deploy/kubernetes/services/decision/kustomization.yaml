resources: [../../template]
nameSuffix: -decision
labels: [{pairs: {app.kubernetes.io/component: decision}, includeSelectors: true}]
transformers: [../../wiring]
# Two releases never decide at once, so no case goes back to earlier rules.
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "replace", "path": "/spec/strategy", "value": {"type": "Recreate"}}]'
