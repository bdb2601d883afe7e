# From the repository's root: docker build -f packaging/Dockerfile -t weir .
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /build/weir_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER weir
VOLUME /var/lib/weir
EXPOSE 4000
ENTRYPOINT ["weir", "serve", "--host", "0.0.0.0", "--data-dir", "/var/lib/weir"]
