# One server, two workers and PostgreSQL. Put ci-heal.toml beside this file, and the variables in .env.
x-ci-heal: &ci-heal
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  configs:
    - source: ci-heal
      target: /etc/ci-heal/ci-heal.toml

x-environment: &environment
  # The database is reached only on Compose's own network.
  CI_HEAL_STORE: postgres://ci_heal:${POSTGRES_PASSWORD:?letters and digits}@postgres/ci_heal?sslmode=disable
  GITHUB_TOKEN: ${GITHUB_TOKEN:?}

services:
  api:
    <<: *ci-heal
    command: [api, --no-worker, --listen, "0.0.0.0:7420"]
    environment:
      <<: *environment
      CI_HEAL_API_TOKEN: ${CI_HEAL_API_TOKEN:?}
      CI_HEAL_WEBHOOK_SECRET: ${CI_HEAL_WEBHOOK_SECRET-}
    ports: ["127.0.0.1:7420:7420"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7420/readyz"]

  worker:
    <<: *ci-heal
    command: [automate]
    environment:
      <<: *environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY-}
      CI_HEAL_NOTIFY_URL: ${CI_HEAL_NOTIFY_URL-}
    # bubblewrap makes user namespaces and mounts /proc, which Docker's default profiles forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    stop_grace_period: 30s
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ci_heal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ci_heal]
      interval: 5s

configs:
  ci-heal:
    file: ./ci-heal.toml

volumes:
  postgres:
