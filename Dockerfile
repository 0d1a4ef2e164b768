# The GPU image needs only the host's driver, and runs on the CPU where there is none.
#   docker build -t agglo .
#   docker build -t agglo:cpu --build-arg DEVICE=cpu .
# BASE is any Debian or Ubuntu image with Python 3.11 to 3.14 and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# cuda13, cuda12 (for drivers before 580) or cpu
ARG DEVICE=cuda13
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY deploy/pins /pins
RUN python3 -c 'import sys; assert (3, 11) <= sys.version_info[:2] <= (3, 14), "the pins are for Python 3.11 to 3.14"' \
    && python3 -m venv /opt/agglo \
    && /opt/agglo/bin/pip install --only-binary :all: --no-deps -r /pins/${DEVICE}.txt
COPY pyproject.toml README.md LICENSE /source/
COPY proto /source/proto
COPY kernels /source/kernels
COPY server /source/server
COPY client /source/client
RUN /opt/agglo/bin/pip install --no-deps /source \
    && /opt/agglo/bin/pip check \
    && /opt/agglo/bin/pip uninstall --yes pip setuptools \
    && install -d -o 10001 -g 10001 -m 700 /volume/state

FROM ${BASE}
COPY --from=build /opt/agglo /opt/agglo
COPY --from=build --chown=10001:10001 /volume /var/lib/agglo
# Kernels are compiled for the host's processor at first start, and kept in the volume, which is
# the only place that the server writes.
ENV PATH=/opt/agglo/bin:${PATH} \
    HOME=/var/lib/agglo \
    AGGLO_STATE_DIR=/var/lib/agglo/state \
    NUMBA_CACHE_DIR=/var/lib/agglo/cache/numba \
    CUPY_CACHE_DIR=/var/lib/agglo/cache/cupy \
    TMPDIR=/var/lib/agglo \
    AGGLO_LISTEN=0.0.0.0:50051 \
    AGGLO_HEALTH_LISTEN=0.0.0.0:50052 \
    AGGLO_LOG_FORMAT=json \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
VOLUME /var/lib/agglo
EXPOSE 50051 50052
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["sh", "-c", "python -m agglo_server.probe 127.0.0.1:${AGGLO_HEALTH_LISTEN##*:}"]
ENTRYPOINT ["agglo-server"]
