# The demo agent and everything that watches it. Three minutes in, update_ticket starts to lose its writes for ten.
# Dashboards: http://localhost:3000    The page: docker compose logs -f notifications
# Your agent's FindingEvents: docker compose logs -f collector
# For agents in any language, add two replicas of `serve` behind ports 14317 and 14318: docker compose --profile fleet up
name: otel-effects

x-health: &health
  interval: 5s
  timeout: 3s
  retries: 24

services:
  demo:
    build: {context: ., target: otel-effects}
    command:
      - demo
      - --keep-running
      - --otlp=http://collector:4318
      - --metrics=127.0.0.1:9464
      - --export-interval=5
      - --turns-per-second=2
      - --incident-after=180
      - --incident-for=600
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/metrics')"]
    depends_on:
      collector: {condition: service_healthy}
      prometheus: {condition: service_healthy}

  collector:
    build: {context: ., target: collector}
    command: [--config=/etc/collector.yaml]
    environment:
      LISTEN_HOST: 0.0.0.0
    volumes:
      - ./collector-config/collector.yaml:/etc/collector.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    healthcheck:
      <<: *health
      test: [CMD, /busybox, wget, -qO-, "http://127.0.0.1:13133/"]
    depends_on: [jaeger]

  prometheus:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
      - --web.external-url=http://localhost:9090
    volumes:
      - ./collector-config/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./collector-config/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
    ports:
      - 127.0.0.1:9090:9090
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]
    depends_on: [alertmanager]

  alertmanager:
    image: prom/alertmanager:v0.31.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:9093
    volumes:
      - ./collector-config/prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports:
      - 127.0.0.1:9093:9093
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9093/-/ready"]
    depends_on: [notifications]

  notifications:
    image: python:3.12.11-slim
    init: true
    user: "65534"
    command: [python, /print_notifications.py, 0.0.0.0, "8080"]
    volumes:
      - ./collector-config/prometheus/print_notifications.py:/print_notifications.py:ro
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/')"]

  jaeger:
    image: jaegertracing/jaeger:2.19.0
    ports:
      - 127.0.0.1:16686:16686
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:16686/"]

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/agent-effects/dashboards/overview.json
    volumes:
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards:/etc/agent-effects/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
    depends_on: [prometheus]

  router:
    profiles: [fleet]
    build: {context: ., target: collector}
    command: [--config=/etc/fleet/collector.yaml, --config=/etc/fleet/strip-content.yaml]
    environment:
      LISTEN_HOST: 0.0.0.0
    volumes:
      - ./collector-config/fleet:/etc/fleet:ro
    ports:
      - 127.0.0.1:14317:4317
      - 127.0.0.1:14318:4318
    healthcheck:
      <<: *health
      test: [CMD, /busybox, wget, -qO-, "http://127.0.0.1:13133/"]
    depends_on:
      replica: {condition: service_healthy}
      jaeger: {condition: service_started}

  replica:
    profiles: [fleet]
    build: {context: ., target: otel-effects}
    command: [serve, --sharded, --grpc=0.0.0.0:4317, --http=127.0.0.1:4318, --push=http://collector:4318]
    deploy:
      replicas: 2
    # Time to judge the open turns and push their counts.
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4318/readyz')"]
    depends_on:
      collector: {condition: service_healthy}
