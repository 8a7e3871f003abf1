"""Prometheus rules and Grafana dashboards, written for a user's settings."""
