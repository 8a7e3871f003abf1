"""`otel-effects probes`: which writes are probed, and a trial of one probe."""
