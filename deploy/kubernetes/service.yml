# Lets Prometheus find every pod.
apiVersion: v1
kind: Service
metadata:
  name: isowatch
  labels: {app.kubernetes.io/name: isowatch}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a worker that is restoring or disconnected is the one to scrape
  selector: {app.kubernetes.io/name: isowatch}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
