# With KEDA, starts a runner for each job that waits for a V100. The Secret needs a read-token too.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: copyhunt}
spec:
  secretTargetRef: [{parameter: token, name: copyhunt, key: read-token}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: copyhunt-runner}
spec:
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: copyhunt}
      metadata:
        url: http://copyhunt.default:8000/api/v1/queue
        authMode: bearer
        valueLocation: sm_70
        targetValue: "1"
  jobTargetRef: {}  # kustomization.yaml fills it in from runner.yaml
