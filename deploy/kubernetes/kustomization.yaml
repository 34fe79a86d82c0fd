# It expects the ConfigMap and Secrets that docs/deploying.md makes.
namespace: refundry
resources:
  - migrate.yaml
  - console.yaml
  - services/intake
  - services/understanding
  - services/decision
  - services/executor
  - services/notifier
labels:
  - pairs: {app.kubernetes.io/name: refundry}
    includeSelectors: true
patches:
  - path: pod.yaml
    target: {kind: Deployment|Job}
