apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mien-worker
spec:
  scaleTargetRef: {name: mien-worker}
  minReplicaCount: 2
  maxReplicaCount: 8 # one for each partition
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance, which itself adds lag for a moment.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 60
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: MIEN_BROKER
        consumerGroup: mien.worker
        topic: mien.events
        # For each worker. Offsets are committed once a second, so a second's traffic can count as lag.
        lagThreshold: "500"
        offsetResetPolicy: earliest
