"""`install()`: adds the processor to a tracer provider that other code has set up."""

import threading
from typing import Any

from opentelemetry import trace

from otel_effects._common import compat, lifecycle, validation
from otel_effects._common.notices import warn_once
from otel_effects._processor.processor import EffectsSpanProcessor, note_sampler, read_global_logs

_lock = threading.Lock()


def install(tracer_provider: trace.TracerProvider | None = None, **settings: Any) -> EffectsSpanProcessor | None:
    """Return the provider's `EffectsSpanProcessor`, adding one with `settings` if it has none.

    The default provider is the global one. If tracing is not set up yet, log a warning and return None. A new processor
    also reads the content that instrumentations put on the log events of the global `LoggerProvider`.
    """
    validation.tracer_provider(tracer_provider)
    provider: Any = tracer_provider or trace.get_tracer_provider()
    if not hasattr(provider, "add_span_processor"):
        warn_once(
            "no_provider",
            "No TracerProvider is set, so no turn can be seen. Call install() after "
            "trace.set_tracer_provider(TracerProvider()), logfire.configure() or whatever sets up your tracing.",
        )
        return None
    with _lock:
        for processor in compat.processors_of_provider(provider):
            if isinstance(processor, EffectsSpanProcessor) and processor in lifecycle.running_processors:
                if settings and processor in lifecycle.automatic_processors:
                    break
                if settings:
                    warn_once("installed", "install() found a processor already, and left its settings as they were.")
                return processor
        processor = EffectsSpanProcessor(**settings)
        note_sampler(processor, getattr(getattr(provider, "provider", provider), "sampler", None))
        if type(provider).__module__.startswith("phoenix."):
            # Phoenix's provider would drop its own exporter.
            provider.add_span_processor(processor, replace_default_processor=False)
        else:
            provider.add_span_processor(processor)
        read_global_logs(processor)
        return processor


class Instrumentor:
    """The entry point that `opentelemetry-instrument` loads. Settings come from `OTEL_EFFECTS_*` variables."""

    def instrumentation_dependencies(self) -> list[str]:
        return []

    def instrument(self, **options: Any) -> None:
        if processor := install(options.get("tracer_provider")):
            lifecycle.automatic_processors.add(processor)
