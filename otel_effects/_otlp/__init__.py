"""Decodes OTLP traces, in JSON or protobuf, into `Span` objects."""


class OtlpError(ValueError):
    """The data is not OTLP traces. The message says where and why."""
