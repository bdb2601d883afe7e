# Three nodes, on 127.0.0.1:4000 to 4002, with PostgreSQL and Redis. See docs/installing.md.
name: weir

x-node: &node
  build: { context: .., dockerfile: packaging/Dockerfile }
  command: [--config, /etc/weir/config.yaml]
  configs: [{ source: weir, target: /etc/weir/config.yaml }]
  environment:
    WEIR_MASTER_KEY: ${WEIR_MASTER_KEY:?must be set}
    DATABASE_URL: postgresql://weir:${STORE_PASSWORD:?must be set}@postgres/weir
    REDIS_URL: redis://:${STORE_PASSWORD:?must be set}@redis:6379
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  restart: unless-stopped
  # Longer than server.drain_timeout.
  stop_grace_period: 40s

services:
  # Each node has a volume of its own, for the charges that it keeps while PostgreSQL is away.
  node1:
    <<: *node
    ports: ["127.0.0.1:4000:4000"]
    volumes: ["node1:/var/lib/weir"]
  node2:
    <<: *node
    ports: ["127.0.0.1:4001:4000"]
    volumes: ["node2:/var/lib/weir"]
  node3:
    <<: *node
    ports: ["127.0.0.1:4002:4000"]
    volumes: ["node3:/var/lib/weir"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: weir
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?must be set}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=weir]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It keeps nothing on disk: weir rebuilds lost counters from the ledger.
  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${STORE_PASSWORD:?must be set}"]
    environment:
      REDISCLI_AUTH: ${STORE_PASSWORD:?must be set}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

configs:
  weir: { file: "${WEIR_CONFIG:-./config.yaml}" }

volumes:
  node1:
  node2:
  node3:
  postgres:
