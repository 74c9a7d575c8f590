apiVersion: apps/v1
kind: Deployment
metadata:
  name: isowatch-worker
spec:
  replicas: 2  # workers beyond the topic's partitions stand by
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: isowatch, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 60  # on SIGTERM it commits, stores its models and leaves the group
      automountServiceAccountToken: false
      enableServiceLinks: false  # Kubernetes would add ISOWATCH_* variables for each Service of such a name
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: isowatch
          args: [run, --config, /etc/isowatch/worker.toml, --memory-limit, 1GB]  # under the container's limit, below
          envFrom:
            - secretRef: {name: isowatch, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}  # one core scores, and the Kafka client's threads need some of another
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/isowatch, readOnly: true}
      volumes:
        - name: config
          configMap: {name: isowatch}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: isowatch-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # a Kafka outage makes every worker unready, and must not block a drain
  selector:
    matchLabels: {app.kubernetes.io/name: isowatch, app.kubernetes.io/component: worker}
