# ../wiring fills in the words in capitals.
apiVersion: apps/v1
kind: Deployment
metadata: {name: refundry}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      # Five seconds to leave the Service, five for requests, 15 for jobs and two for the outbox.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {}}
      containers:
        - name: refundry
          args: [run, SERVICE]
          env:
            - {name: REFUNDRY_LISTEN__HOST, value: 0.0.0.0}
            - {name: REFUNDRY_LISTEN__PORTS, value: '{"SERVICE": 8080}'}
          ports: [{name: http, containerPort: 8080}]
          startupProbe: {httpGet: {path: /live, port: http}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /live, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /ready, port: http}, timeoutSeconds: 5}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
      volumes:
        - {name: secrets, secret: {secretName: NAME}}
---
apiVersion: v1
kind: Service
metadata: {name: refundry}
spec:
  ports: [{name: http, port: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: refundry}
spec:
  maxUnavailable: 1
  # With PostgreSQL down no pod is ready, and that must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: refundry}
spec:
  scaleTargetRef: {name: NAME}
  minReplicaCount: 2
  # The default of kafka.partitions. A replica beyond that number takes jobs, but no records.
  maxReplicaCount: 6
  triggers:
    - type: metrics-api
      metadata:
        # KEDA asks from its own namespace.
        url: NAME.refundry.svc:8080/backlog
        valueLocation: total
        targetValue: "200"
