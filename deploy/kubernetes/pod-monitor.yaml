# For the Prometheus Operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mien-worker
  namespace: mien
spec:
  jobLabel: app.kubernetes.io/name # gives job="mien-worker", which MienWorkerDown looks for
  selector:
    matchLabels: {app.kubernetes.io/name: mien-worker}
  podMetricsEndpoints: [{port: http, interval: 15s}]
