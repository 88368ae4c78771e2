# From the repository's root: docker build --file cluster/deploy/docker/Dockerfile --tag bloomgrid .

FROM debian:12-slim AS build
WORKDIR /source
COPY tools/packages tools/
COPY tools/shell/setup.sh tools/shell/
RUN bash -c 'source tools/shell/setup.sh; install_packages build package'
COPY . .
RUN bash -c 'source tools/shell/setup.sh; configure release -DBLOOMGRID_BUILD_TESTS=OFF; build release --target package'

FROM debian:12-slim
COPY --from=build /source/build/packages/bloomgrid_*.deb /tmp/
# The user's id is fixed, so that a volume fits the next image too. curl is for health checks, and
# openssl for bloomgrid-secrets.
RUN useradd --uid 7400 --home-dir /var/lib/bloomgrid --shell /usr/sbin/nologin bloomgrid \
    && install --directory --owner bloomgrid --mode 700 /var/lib/bloomgrid \
    && apt-get update \
    && apt-get install --yes --no-install-recommends /tmp/bloomgrid_*.deb curl etcd-server openssl \
    && rm -rf /tmp/bloomgrid_*.deb /var/lib/apt/lists/*
COPY cluster/deploy/secrets /usr/local/bin/bloomgrid-secrets
USER 7400
EXPOSE 7400 7379 7480
ENTRYPOINT ["bloomgrid"]
CMD ["--help"]
