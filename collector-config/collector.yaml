# OTLP in; metrics out to Prometheus, traces to a trace store. Of logs, it prints FindingEvents and drops the rest.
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
  # The stack has no log store, and other log events may hold users' messages. These hold none, unless you opt in.
  filter/only_findings:
    log_conditions:
      - log.attributes["gen_ai.evaluation.name"] != "agent_effects.verdict"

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
  debug/findings:
    verbosity: normal
    use_internal_logger: false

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
    # To keep all logs, take out the filter and name your log store's exporter.
    logs:
      receivers: [otlp]
      processors: [memory_limiter, filter/only_findings]
      exporters: [debug/findings]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: 8888
