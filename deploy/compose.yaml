# docker compose -f deploy/compose.yaml up --build
# First put tls.crt, tls.key and tokens in deploy/secrets, readable by user 10001.
services:
  agglo:
    build: ..
    image: agglo
    restart: unless-stopped
    ports:
      - "50051:50051"
    environment:
      AGGLO_DEVICE: cuda # a broken driver stops the server, rather than slowing it
      AGGLO_TLS_CERT: /run/secrets/tls_cert
      AGGLO_TLS_KEY: /run/secrets/tls_key
      AGGLO_TOKENS_FILE: /run/secrets/tokens
    secrets: [tls_cert, tls_key, tokens]
    volumes:
      - state:/var/lib/agglo
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -m, agglo_server.probe, "127.0.0.1:50052"]
      interval: 10s
      timeout: 5s
      start_period: 5m
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

secrets:
  tls_cert:
    file: secrets/tls.crt
  tls_key:
    file: secrets/tls.key
  tokens:
    file: secrets/tokens

volumes:
  state:
