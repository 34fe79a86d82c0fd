# Gives each service the image that was built for it alone. Without this they all run `refundry`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: refundry-intake}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: refundry-intake}
  - target: {kind: Deployment, name: refundry-understanding}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: refundry-understanding}
  - target: {kind: Deployment, name: refundry-decision}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: refundry-decision}
  - target: {kind: Deployment, name: refundry-executor}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: refundry-executor}
  - target: {kind: Deployment, name: refundry-notifier}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: refundry-notifier}
