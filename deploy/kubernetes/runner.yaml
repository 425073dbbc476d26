# It takes any GPU, and leaves at once when no job waits. For several kinds of GPU, make a copy for
# each, with a name of its own and a nodeSelector such as nvidia.com/gpu.compute.major: "7".
apiVersion: batch/v1
kind: CronJob
metadata: {name: copyhunt-runner}
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          hostUsers: false  # which an unmasked /proc needs
          hostname: copyhunt-runner  # a runner is named after its host and GPU, so each GPU keeps one name
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 60
          securityContext: {runAsNonRoot: true, fsGroup: 10001}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: runner
              image: copyhunt-runner
              # A pod that did not get its GPU fails, where the default device would be its CPU.
              args: [copyhunt, runner, --drain, --device, "cuda:0", --server, "http://copyhunt:8000"]
              securityContext:  # for the sandbox, which makes namespaces and mounts /proc
                seccompProfile: {type: Unconfined}
                appArmorProfile: {type: Unconfined}
                procMount: Unmasked
              env:
                - name: COPYHUNT_TOKEN
                  valueFrom:
                    secretKeyRef: {name: copyhunt, key: runner-token}
              resources:
                requests: {cpu: 4, memory: 16Gi}
                limits: {nvidia.com/gpu: 1, memory: 16Gi}  # a CPU limit would put pauses into timings
              volumeMounts: [{name: cache, mountPath: /data}]
          volumes: [{name: cache, emptyDir: {sizeLimit: 40Gi}}]
