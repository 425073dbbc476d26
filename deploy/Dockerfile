ARG CUDA=13.0.1

FROM python:3.12-slim AS service
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir '/source[postgres]' \
    && useradd --uid 10001 --home-dir /data --create-home copyhunt
USER 10001
ENV COPYHUNT_HOME=/data
CMD ["copyhunt", "serve", "--host", "0.0.0.0", "--workers", "2"]

# The devel image has nvcc and compute-sanitizer.
FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS runner
ARG EXTRA=cuda13
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git openssh-client python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN python3 -m venv /opt/copyhunt && /opt/copyhunt/bin/pip install --no-cache-dir "/source[${EXTRA}]" \
    && useradd --uid 10001 --home-dir /data --create-home copyhunt
USER 10001
ENV COPYHUNT_HOME=/data PATH=/opt/copyhunt/bin:$PATH
CMD ["copyhunt", "runner", "--device", "all"]
