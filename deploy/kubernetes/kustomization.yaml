# Needs a Secret named copyhunt, with database-url and runner-token. Build ../Dockerfile's two
# targets, push them, and put your registry in place of registry.example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, runner.yaml]
images:
  - {name: copyhunt-service, newName: registry.example/copyhunt-service, newTag: 0.7.0}
  # Built as Compose's runner-cuda12 is, so that it serves a V100 too.
  - {name: copyhunt-runner, newName: registry.example/copyhunt-runner, newTag: 0.7.0-cuda12}
