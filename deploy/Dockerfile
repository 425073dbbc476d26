# The runner's base. Give a project's own image here, if that is Debian or Ubuntu with Python 3.11
# or newer. NVIDIA's devel image has nvcc and compute-sanitizer.
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04

FROM python:3.12-slim AS service
RUN apt-get update && apt-get install -y --no-install-recommends git git-lfs openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir '/source[postgres]'
RUN useradd --uid 10001 --home-dir /data --create-home copyhunt
USER 10001
ENV COPYHUNT_HOME=/data
CMD ["copyhunt", "serve", "--host", "0.0.0.0", "--workers", "2"]

FROM ${BASE} AS runner
ARG EXTRA=cuda13
# What projects import. Leave it empty for a base that has its own.
ARG PACKAGES="torch pytest setuptools"
USER root
RUN apt-get update && apt-get install -y --no-install-recommends \
    bubblewrap build-essential ccache cmake git git-lfs ninja-build openssh-client \
    python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN python3 -m venv --system-site-packages /opt/copyhunt \
    && /opt/copyhunt/bin/pip install --no-cache-dir ${PACKAGES} "/source[${EXTRA}]" \
    && useradd --uid 10001 --home-dir /data --create-home copyhunt
USER 10001
ENV COPYHUNT_HOME=/data PATH=/opt/copyhunt/bin:$PATH
ENTRYPOINT []
# With cuda:all, a container that has no GPU fails, where `all` would take its CPU.
CMD ["copyhunt", "runner", "--device", "cuda:all"]
