# The flight daemon. Run it as:
#   docker run --read-only --tmpfs /tmp -v postcard:/var/lib/postcard \
#     -v ./rover.yaml:/etc/postcard/postcard.yaml:ro IMAGE
# BASE is any Debian or Ubuntu image whose python3 is 3.10 or newer.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
 && apt-get install --yes --no-install-recommends python3 \
 && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv ca-certificates
# `ground` lets the image run the demo. For flight alone, name only the extras of your drivers.
ARG EXTRAS=ground
# Behind a proxy, mount its certificate in /usr/local/share/ca-certificates while building.
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt
COPY pyproject.toml README.md LICENSE /source/
COPY daemon /source/daemon
COPY drivers /source/drivers
COPY sim /source/sim
COPY ground /source/ground
RUN python3 -m venv /opt/postcard \
 && /opt/postcard/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"

FROM python
COPY --from=build /opt/postcard /opt/postcard
COPY config/container.yaml /etc/postcard/postcard.yaml
RUN useradd --uid 10001 --create-home --home-dir /var/lib/postcard postcard
# Compiled kernels suit one processor only, so they are cached beside the state, not in the image.
ENV PATH=/opt/postcard/bin:$PATH HOME=/var/lib/postcard NUMBA_CACHE_DIR=/var/lib/postcard/kernels
USER 10001
WORKDIR /var/lib/postcard
VOLUME /var/lib/postcard
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
  CMD ["postcard", "status", "/etc/postcard/postcard.yaml"]
ENTRYPOINT ["postcard"]
CMD ["run", "/etc/postcard/postcard.yaml"]
