"""`otel-effects demo`: a scripted agent writes to a local service, which starts to lose writes partway through."""
