"""`otel-effects dashboards`: Grafana dashboards, filled in from templates."""
