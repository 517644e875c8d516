# The API, a training worker and PostgreSQL. It needs two secrets: see docs/operations.md.
x-wardcast: &wardcast
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  depends_on:
    database:
      condition: service_healthy

# A name with no value takes that of .env or of the shell, and otherwise stays unset.
x-settings: &settings
  WARDCAST_DATABASE_URL: ${WARDCAST_DATABASE_URL:-postgresql://wardcast@database:5432/wardcast}
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
  WARDCAST_ENCOUNTER_DAYS:
  WARDCAST_HL7_DESTINATION:
  WARDCAST_JOB_LEASE_SECONDS:
  WARDCAST_MANUAL_ACTIVATION:
  WARDCAST_SETTING:
  WARDCAST_TIMEZONE:
  WARDCAST_WEBHOOK_SECRET:
  WARDCAST_WEBHOOK_URL:

services:
  api:
    <<: *wardcast
    command: [serve, --no-worker]
    environment:
      <<: *settings
      WARDCAST_ADMIN_KEY: ${WARDCAST_ADMIN_KEY:?make one with openssl rand -hex 32}
      WARDCAST_CDS_ISSUERS:
      WARDCAST_CDS_URL:
      WARDCAST_CDS_SCOPE:
      WARDCAST_CDS_ORIGINS:
      WARDCAST_CDS_ENCOUNTER_CLASSES:
      WARDCAST_CDS_OBSERVATIONS_QUERY:
      WARDCAST_CDS_FHIR_SERVERS:
      WARDCAST_CDS_FETCH_SECONDS:
      WARDCAST_MLLP_PORT:
      WARDCAST_MLLP_HOST:
      WARDCAST_MLLP_SENDERS:
      WARDCAST_MLLP_TLS_CERT:
      WARDCAST_MLLP_TLS_KEY:
      WARDCAST_MLLP_TLS_CLIENT_CA:
      WARDCAST_OIDC_ISSUER:
      WARDCAST_OIDC_CLIENT_ID:
      WARDCAST_OIDC_CLIENT_SECRET:
      WARDCAST_OIDC_REDIRECT_URL:
      WARDCAST_OIDC_GROUPS:
      WARDCAST_OIDC_GROUPS_CLAIM:
      WARDCAST_OIDC_NAME_CLAIM:
      WARDCAST_OIDC_SCOPE:
      WARDCAST_OIDC_IDLE_MINUTES:
      WARDCAST_OIDC_ALWAYS_ASK:
    volumes:
      # For the files that settings name: certificates, and an EHR's public keys.
      - ./config:/etc/wardcast:ro
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *wardcast
    command: [worker]
    environment: *settings
    # The image's check asks the API, and a worker has none.
    healthcheck:
      disable: true

  database:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: wardcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    # PostgreSQL would otherwise log the row of a statement that fails.
    command: [postgres, -c, log_error_verbosity=terse]
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first makes the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wardcast]
      interval: 3s
      retries: 20

volumes:
  database:
