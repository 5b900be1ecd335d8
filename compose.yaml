# Nudge on SQLite, with its settings from .env. See docs/operations.md.
name: nudge

services:
  nudge:
    build: .
    env_file: .env
    environment:
      NUDGE_HTTP: 0.0.0.0:3000
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - data:/var/lib/nudge
    restart: unless-stopped
    # Nudge takes 9 seconds at most.
    stop_grace_period: 15s
    # Reaps what MCP servers leave behind.
    init: true
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    logging:
      driver: local

volumes:
  data:
