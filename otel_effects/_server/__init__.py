"""`otel-effects serve`: OTLP receivers in front of the join.

`receivers` takes a request, `batch` or `proto_filter` decodes it, `links` leaves out its ordinary spans, and `service`
joins and judges the rest.
"""
