# The pages are at http://localhost:8050, and the API at http://localhost:8000/docs.
# Both are writable without a token, since their ports are published on loopback only.
# Before you publish them elsewhere or put a proxy in front, set GLASSGRAPH_TOKEN.
services:
  api:
    build: .
    image: glassgraph-api:cpu
    pull_policy: build
    command: ["glassgraph", "serve", "--no-ui"]
    init: true
    restart: unless-stopped
    stop_grace_period: 25s
    environment:
      GLASSGRAPH_HOST: 0.0.0.0
      GLASSGRAPH_PORT: "8000"
      GLASSGRAPH_ALLOWED_HOSTS: api
      GLASSGRAPH_READ_ONLY: "false"
      GLASSGRAPH_NO_TOKEN: "true"
      GLASSGRAPH_TOKEN: ${GLASSGRAPH_TOKEN:-}
      GLASSGRAPH_CACHE: /cache
      GLASSGRAPH_HOME: /data
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - cache:/cache
      - data:/data
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/api/v1/health/ready', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      start_period: 90s

  ui:
    build: .
    command: ["glassgraph", "ui", "--api", "http://api:8000"]
    init: true
    restart: unless-stopped
    environment:
      GLASSGRAPH_HOST: 0.0.0.0
      GLASSGRAPH_PORT: "8050"
      GLASSGRAPH_READ_ONLY: "false"
      GLASSGRAPH_NO_TOKEN: "true"
      GLASSGRAPH_TOKEN: ${GLASSGRAPH_TOKEN:-}
      GLASSGRAPH_PUBLIC_API: http://localhost:8000
    ports:
      - "127.0.0.1:8050:8050"
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8050/health/live', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      start_period: 30s
    depends_on:
      api:
        condition: service_healthy

volumes:
  cache:
  data:
