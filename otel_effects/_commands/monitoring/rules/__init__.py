"""`otel-effects rules`: Prometheus alerts, and the recording rules that they read."""
