# The worker. From the repository's root:
#   docker build -f deploy/Dockerfile -t mien:0.1.0 .
#   docker build -f deploy/Dockerfile -t mien:0.1.0-cuda --build-arg EXTRAS=cuda .

# The full image has compilers, for platforms on which a dependency has no wheel.
FROM python:3.11-bookworm AS build
# PyTorch's wheels bring the CUDA libraries, so `cuda` needs no other base.
ARG EXTRAS=serve
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE ./
COPY mien mien
COPY stream stream
COPY rasa_plugin rasa_plugin
COPY trainer trainer
RUN --mount=type=cache,target=/root/.cache \
    python -m venv /opt/mien && /opt/mien/bin/pip install -c constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 mien && useradd --uid 10001 --gid 10001 --home-dir /tmp mien \
    && install -d -o mien -g mien -m 700 /var/lib/mien
COPY --from=build /opt/mien /opt/mien
# ONNX Runtime would otherwise keep a device id under $HOME, and report to its maker.
ENV PATH=/opt/mien/bin:$PATH PYTHONUNBUFFERED=1 ORT_DISABLE_TELEMETRY=1
# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/mien
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:6066/healthz')"]
ENTRYPOINT ["mien"]
CMD ["serve", "--host", "0.0.0.0", "--port", "6066", "--data-dir", "/var/lib/mien"]
