# Sends every span to the replicas of `otel-effects serve`, each trace to one replica, and a copy to a trace store.
# Log events that carry content go to the replica of their trace, and no further. Other logs are dropped.
# Run the replicas with --sharded. Add strip-content.yaml or keep-findings.yaml, or both, as further --config files:
# they change only the copy. Needs the contrib distribution, and listens on loopback unless LISTEN_HOST says otherwise.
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
    limit_mib: 2048
    spike_limit_mib: 512
  # Keeps what `serve` reads: GenAI events, and the Claude Agent SDK's.
  filter/content_events:
    error_mode: ignore
    log_conditions:
      - >-
        not (IsMatch(log.event_name, "^gen_ai[.]") or IsMatch(log.attributes["event.name"], "^gen_ai[.]")
        or IsMatch(scope.name, "^com[.]anthropic[.]claude_code"))
  # It answers at once, so that a trace store that is down fails no sender's export.
  batch:
    send_batch_size: 256
    send_batch_max_size: 256

connectors:
  forward/store:

exporters:
  load_balancing:
    # Needed for logs, which would otherwise be routed by their service.
    routing_key: traceID
    resolver:
      dns:
        # A name with one address for each replica. In Kubernetes, a headless service.
        hostname: ${env:REPLICAS_HOST:-replica}
        port: "4317"
        # Until a replica that has gone is noticed, retries for it hold up the spans of the others.
        interval: 1s
    # The queue and the retries are here, ahead of the routing, so that spans for a replica that has gone are routed
    # again. Batches are sized in bytes: a span over max_size is dropped, and so is a request over --max-request-mib.
    sending_queue:
      enabled: true
      sizer: bytes
      queue_size: 268435456
      block_on_overflow: true
      batch: {sizer: bytes, min_size: 262144, max_size: 16777216}
    # Well under --settle, so that a span that is sent again still finds its turn open.
    retry_on_failure:
      enabled: true
      initial_interval: 500ms
      max_interval: 2s
      max_elapsed_time: 5m
    protocol:
      otlp:
        tls:
          insecure: true
        timeout: 30s
        # A replica's own queue would be dropped when its address leaves DNS.
        sending_queue:
          enabled: false
        retry_on_failure:
          enabled: false
  otlp_http/store:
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
    # Nothing here may sample, filter or redact: the join needs every span, with its content.
    traces/effects:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
    logs/effects:
      receivers: [otlp]
      processors: [memory_limiter, filter/content_events]
      exporters: [load_balancing]
    traces/sample:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [forward/store]
    traces/store:
      receivers: [forward/store]
      exporters: [otlp_http/store]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: 8888
