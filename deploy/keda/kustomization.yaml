# ../kubernetes, with runners that KEDA starts on demand in place of the schedule.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes, autoscaler.yaml]
patches:
  - target: {kind: CronJob}
    patch: |
      - {op: add, path: /spec/suspend, value: true}
      - {op: remove, path: /spec/jobTemplate/spec/template/spec/hostname}
      - op: add
        path: /spec/jobTemplate/spec/template/spec/nodeSelector
        value: {nvidia.com/gpu.compute.major: "7", nvidia.com/gpu.compute.minor: "0"}
replacements:
  - source: {kind: CronJob, fieldPath: spec.jobTemplate.spec}
    targets: [{select: {kind: ScaledJob}, fieldPaths: [spec.jobTargetRef]}]
