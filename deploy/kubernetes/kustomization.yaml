# Needs a Secret named copyhunt, with database-url and runner-token, and the images of ../Dockerfile.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, runner.yaml]
images:
  - {name: copyhunt-service, newTag: latest}
  - {name: copyhunt-runner, newTag: latest}
