# Copies a service's name to the places that kustomize does not know to be names.
apiVersion: builtin
kind: ReplacementTransformer
metadata: {name: names}
replacements:
  - source: {kind: Deployment, fieldPath: "metadata.labels.[app.kubernetes.io/component]"}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.args.1]
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=REFUNDRY_LISTEN__PORTS].value"]
        options: {delimiter: '"', index: 1}
  - source: {kind: Deployment, fieldPath: metadata.name}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.volumes.0.secret.secretName]
      - select: {kind: ScaledObject}
        fieldPaths: [spec.scaleTargetRef.name]
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.url]
        options: {delimiter: ., index: 0}
  # The scheme goes in front last, or the host's name would have replaced it.
  - source: {kind: Service, fieldPath: spec.ports.0.name}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.url]
        options: {delimiter: "://", index: -1}
