apiVersion: apps/v1
kind: Deployment
metadata:
  name: isowatch-forwarder
spec:
  replicas: 1
  selector:
    matchLabels: &labels {app.kubernetes.io/name: isowatch, app.kubernetes.io/component: forwarder}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: forwarder
          image: isowatch
          args: [alerts, --config, /etc/isowatch/forwarder.toml]
          envFrom:
            - secretRef: {name: isowatch, optional: true}
          ports:
            - {name: metrics, containerPort: 9465}
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 256Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/isowatch, readOnly: true}
      volumes:
        - name: config
          configMap: {name: isowatch}
