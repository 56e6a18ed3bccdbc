apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mien
resources: [../base]
images: [{name: mien, newTag: 0.1.0-cuda}]
configMapGenerator:
  - name: mien
    behavior: merge
    literals: [MIEN_DEVICE=cuda] # `auto` would hide a missing GPU
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: mien-worker}
      spec:
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: worker
                resources:
                  requests: {memory: 4Gi}
                  limits: {memory: 6Gi, nvidia.com/gpu: 1}
