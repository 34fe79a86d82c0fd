# What every pod shares. Each names its own Secret, as the volume `secrets`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with REFUNDRY_, like settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: refundry
          image: refundry
          env:
            - {name: REFUNDRY_SECRETS, value: /run/refundry}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 768Mi}
          volumeMounts:
            - {name: settings, mountPath: /etc/refundry, readOnly: true}
            - {name: secrets, mountPath: /run/refundry, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: refundry}}
        - {name: scratch, emptyDir: {}}
