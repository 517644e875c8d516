# Publishes MLLP, on top of docker-compose.yml: see docs/operations.md. The API does not start
# without WARDCAST_MLLP_SENDERS or WARDCAST_MLLP_TLS_CLIENT_CA.
services:
  api:
    ports:
      - ${MLLP_ADDRESS:-127.0.0.1}:${WARDCAST_MLLP_PORT:?set it, usually to 2575}:${WARDCAST_MLLP_PORT}
