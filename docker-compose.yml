# docs/deployment.md says how to start this. No secret has a default.
name: copyhunt

x-runner-image: &runner-image {context: ., dockerfile: deploy/Dockerfile, target: runner}

x-runner: &runner
  restart: unless-stopped
  init: true
  stop_grace_period: 1m  # time to hand its job back
  environment:
    COPYHUNT_SERVER: ${COPYHUNT_SERVER:-http://service:8000}
    COPYHUNT_TOKEN: ${COPYHUNT_RUNNER_TOKEN:-}
  # The sandbox makes namespaces and mounts /proc, which Docker's defaults forbid.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  shm_size: 8gb
  healthcheck:
    test: [CMD, nvidia-smi]  # it fails once the container has lost its GPU
    interval: 1m
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: copyhunt
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}  # it does not start without one
    networks: [store]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=copyhunt]
      interval: 5s
      retries: 12

  service:
    build: {context: ., dockerfile: deploy/Dockerfile, target: service}
    restart: unless-stopped
    environment:
      COPYHUNT_DATABASE_URL: postgresql://copyhunt@postgres/copyhunt
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
      COPYHUNT_NOTIFY: ${COPYHUNT_NOTIFY:-}
      COPYHUNT_PUBLIC_URL: ${COPYHUNT_PUBLIC_URL:-}
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, store]
    volumes: [service:/data]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz').raise_for_status()"]
      interval: 10s
      start_period: 30s

  runner-cuda12:  # V100 and newer. NVIDIA's image needs driver 535, 550, or 560 and newer.
    <<: *runner
    profiles: [cuda12]
    build:
      <<: *runner-image
      args:
        BASE: ${COPYHUNT_BASE_IMAGE:-nvidia/cuda:12.9.1-devel-ubuntu24.04}
        EXTRA: cuda12
        # From 2.11, a plain install of PyTorch has no code for the V100.
        PACKAGES: ${COPYHUNT_PACKAGES-torch==2.10.0 pytest setuptools}
    volumes: [cuda12:/data]

  runner-cuda13:  # Turing and newer, with driver 580 or newer.
    <<: *runner
    profiles: [cuda13]
    build:
      <<: *runner-image
      args:
        BASE: ${COPYHUNT_BASE_IMAGE:-nvidia/cuda:13.0.1-devel-ubuntu24.04}
        EXTRA: cuda13
        PACKAGES: ${COPYHUNT_PACKAGES-torch pytest setuptools}
    volumes: [cuda13:/data]

networks:
  store: {internal: true}  # runners execute others' code, and cannot reach the database

volumes: {postgres: {}, service: {}, cuda12: {}, cuda13: {}}
