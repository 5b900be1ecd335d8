# Two replicas on PostgreSQL. Add POSTGRES_PASSWORD to .env, in letters and digits because it goes into a URL. Then:
#   docker compose -f compose.yaml -f deploy/compose.postgresql.yaml up -d
services:
  nudge:
    environment:
      NUDGE_DATABASE: postgres://nudge:${POSTGRES_PASSWORD:?add it to .env}@postgres/nudge
    ports: !override
      - 127.0.0.1:3000-3009:3000
    deploy:
      replicas: 2
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: nudge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add it to .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=nudge]
      interval: 5s
      retries: 12

volumes:
  postgres:
