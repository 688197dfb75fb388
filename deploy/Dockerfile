# From the repository's root: docker build --file deploy/Dockerfile --tag ci-heal .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package ci-heal --package ci-heal-automate --package ci-heal-api

# Jobs see this image's system folders, so it has the compilers and libraries that a hosted runner has.
FROM buildpack-deps:bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 7420 --create-home --home-dir /var/lib/ci-heal ci-heal
COPY --from=build /source/target/release/ci-heal /source/target/release/automate /source/target/release/api /usr/local/bin/
USER 7420
ENV CI_HEAL_HOME=/var/lib/ci-heal CI_HEAL_CONFIG=/etc/ci-heal/ci-heal.toml CI_HEAL_LOG_FORMAT=json
VOLUME /var/lib/ci-heal
EXPOSE 7420
ENTRYPOINT ["tini", "--"]
CMD ["api", "--listen", "0.0.0.0:7420"]
