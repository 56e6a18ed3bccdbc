apiVersion: apps/v1
kind: Deployment
metadata:
  name: mien-worker
  labels: &labels {app.kubernetes.io/name: mien-worker}
spec:
  # No `replicas`: each apply would undo KEDA's choice.
  selector: {matchLabels: *labels}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # an extra worker may find no partition, or no GPU
  template:
    metadata: {labels: *labels}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service called mien-something would inject MIEN_* variables
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      containers:
        - name: worker
          image: mien:0.1.0
          ports: [{name: http, containerPort: 6066}]
          envFrom:
            - configMapRef: {name: mien}
            - secretRef: {name: mien}
          env:
            - name: MIEN_TOKEN # named, so that a Secret without it stops the pod from starting
              valueFrom: {secretKeyRef: {name: mien, key: MIEN_TOKEN}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: MIEN_ADVERTISE
              value: $(POD_IP):6066
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 36
          livenessProbe: # slow enough for Prometheus to see the stall before the restart
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe: # a rebalance fails it on every worker at once, and must not empty the Service
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 768Mi}
            limits: {memory: 1536Mi} # no limit on CPU: throttling would show as latency
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/mien}
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Restored from Kafka. A claim left behind by scaling down would keep profiles past their erasure.
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mien-worker
spec:
  selector: {app.kubernetes.io/name: mien-worker}
  ports: [{name: http, port: 6066, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mien-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or an outage of Kafka would block every drain
  selector:
    matchLabels: {app.kubernetes.io/name: mien-worker}
