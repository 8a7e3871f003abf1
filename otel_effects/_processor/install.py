"""`install()`: adds the processor to a tracer provider that other code has set up."""

import glob
import threading
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from otel_effects._common import compat, lifecycle, validation
from otel_effects._common.notices import warn_once
from otel_effects._config import Config, as_value_errors
from otel_effects._processor.content_filter import ContentFilter
from otel_effects._processor.finding_traces import FindingTraces
from otel_effects._processor.processor import EffectsSpanProcessor, note_sampler, read_global_logs, sinks_of

_lock = threading.Lock()


def install(
    tracer_provider: trace.TracerProvider | None = None, *, exporter: SpanExporter | None = None, **settings: Any
) -> EffectsSpanProcessor | None:
    """Return the provider's `EffectsSpanProcessor`, adding one with `settings` if it has none.

    The default provider is the global one. If tracing is not set up yet, log a warning and return None. A new processor
    also reads the content that instrumentations put on the log events of the global `LoggerProvider`.

    `exporter` gets the provider's spans without their content, but with the attributes in `keep`. Behind a
    `RecordingSampler`, it also gets the turns with a finding that were not sampled.
    """
    validation.tracer_provider(tracer_provider)
    if exporter is not None:
        validation.has_method(exporter, "export", "exporter must be a span exporter, such as OTLPSpanExporter()")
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
                if (settings or exporter) and processor in lifecycle.automatic_processors:
                    break
                if settings or exporter:
                    warn_once("installed", "install() found a processor already, and left its settings as they were.")
                return processor
        traces = None if exporter is None else _exporting(exporter, settings)
        if traces:
            settings["on_verdict"] = [*sinks_of(settings.get("on_verdict")), traces]
        processor = EffectsSpanProcessor(**settings)
        note_sampler(processor, getattr(getattr(provider, "provider", provider), "sampler", None))
        # Phoenix's provider would drop its own exporter.
        options = {"replace_default_processor": False} if type(provider).__module__.startswith("phoenix.") else {}
        for each in filter(None, (traces, processor)):
            provider.add_span_processor(each, **options)
        read_global_logs(processor)
        return processor


def _exporting(exporter: SpanExporter, settings: dict[str, Any]) -> FindingTraces:
    # The processor reads these too, so none may be used up here.
    settings |= {name: validation.name_list(name, settings[name]) for name in ("keep", "labels") if settings.get(name)}
    with as_value_errors():
        kept = Config(settings.get("config")).settings(keep=settings.get("keep"), labels=settings.get("labels")).keep
    return FindingTraces(BatchSpanProcessor(ContentFilter(exporter, attributes=map(glob.escape, kept))))


class Instrumentor:
    """The entry point that `opentelemetry-instrument` loads. Settings come from `OTEL_EFFECTS_*` variables."""

    def instrumentation_dependencies(self) -> list[str]:
        return []

    def instrument(self, **options: Any) -> None:
        if processor := install(options.get("tracer_provider")):
            lifecycle.automatic_processors.add(processor)
