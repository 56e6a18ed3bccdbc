apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mien
resources: [worker.yaml, scaling.yaml]
configMapGenerator:
  - name: mien
    literals:
      # KEDA connects from its own namespace, so give the broker's full name.
      - MIEN_BROKER=kafka.kafka.svc:9092
