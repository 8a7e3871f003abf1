# OTLP in; metrics out to Prometheus, traces to a trace store. Logs are taken and dropped.
# Needs the contrib distribution. It listens on loopback unless LISTEN_HOST says otherwise.
receivers:
  otlp:
    protocols:
      # An SDK's default batch of 512 spans is 100 MB if each has a history of 200 KB. The defaults are 4 and 20 MiB.
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4317
        max_recv_msg_size_mib: 128
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4318
        max_request_body_size: 134217728

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
    spike_limit_mib: 256
  # The stack has no log store, and log events may hold users' messages. With no pipeline, every log export would fail.
  filter/no_logs:
    log_conditions:
      - log.severity_number >= 0

exporters:
  prometheus:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:8889
    # The rules and dashboards expect these names.
    translation_strategy: UnderscoreEscapingWithSuffixes
    # Exemplars, which lead from a finding to its trace, exist only in this format.
    enable_open_metrics: true
    # The scope's version would make every series new on each upgrade of the library.
    without_scope_info: true
    # Keep this above the agents' export interval, or their series come and go.
    metric_expiration: 5m
  otlp_http/traces:
    endpoint: ${env:TRACE_STORE_URL:-http://jaeger:4318}
    # Batched in bytes, since spans differ a thousandfold in size. A span over max_size is dropped, and a store may
    # refuse a request over 20 MiB.
    sending_queue:
      sizer: bytes
      queue_size: 268435456
      batch: {sizer: bytes, min_size: 262144, max_size: 16777216}

extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:13133

service:
  extensions: [health_check]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [prometheus]
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/traces]
    # To keep logs, take out the filter and name your log store's exporter.
    logs:
      receivers: [otlp]
      processors: [memory_limiter, filter/no_logs]
      exporters: [otlp_http/traces]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: 8888
