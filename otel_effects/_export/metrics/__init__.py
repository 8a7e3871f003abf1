"""Counts verdicts, and exposes the counts through OpenTelemetry or prometheus-client."""
