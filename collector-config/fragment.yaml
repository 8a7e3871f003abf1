# Adds the effect metrics to a Collector that already has a receiver named `otlp`, and leaves its pipelines alone.
# Paste it in, or pass it as a second --config. Scrape port 8890 with `honor_labels: true`.
processors:
  filter/agent_effects:
    error_mode: ignore
    metric_conditions:
      - not IsMatch(metric.name, "^agent_effects[._]")

exporters:
  prometheus/agent_effects:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:8890
    translation_strategy: UnderscoreEscapingWithSuffixes
    enable_open_metrics: true
    without_scope_info: true
    # To copy resource attributes to labels, leave out service.name. It would collide with the metrics' own
    # service_name, and all of them would be dropped.
    # resource_constant_labels: {excluded: [service.name]}

service:
  pipelines:
    metrics/agent_effects:
      receivers: [otlp]
      processors: [filter/agent_effects]
      exporters: [prometheus/agent_effects]
