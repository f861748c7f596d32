# DOMAIN must resolve to this machine, with ports 80 and 443 open. Caddy then gets the certificate by itself.
#
#   echo DOMAIN=bench.example.com > .env
#   docker compose up --detach --build
#   docker compose logs app    # has the link that registers the App
name: benchwarden

services:
  app:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 40s # longer than BENCHWARDEN_DRAIN_SECONDS
    env_file:
      - path: .env # any other setting goes here too, such as BENCHWARDEN_NOTIFY_URLS
        required: false
    environment:
      BENCHWARDEN_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env to this server's public host name}
      REDIS_URL: redis://redis:6379/0
    volumes:
      - app:/data # the App's credentials
    networks: [front, back]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 2m

  caddy:
    image: caddy:2-alpine
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data # certificates
    networks: [front]

networks:
  front:
  back:
    internal: true

volumes:
  app:
  redis:
  caddy:
