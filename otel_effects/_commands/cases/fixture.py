"""The object behind the `agent_effects` pytest fixture, which judges the turns that one test makes."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from otel_effects._commands.shared.finding_text import finding_lines
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common import compat, lifecycle
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable
from otel_effects._export.log import advice_on_unread
from otel_effects._model.verdict import Verdict
from otel_effects._processor.sdk_span import SdkSpan

_PROBE_SECONDS = 30.0
_NO_TURN = (
    "no turn was seen. Trace the agent, or wrap it in otel_effects.turn(). "
    "If it has a tracer provider of its own, call agent_effects.watch(provider) first."
)
_UNPROBED = "Only the tools say that it landed. Give the write a probe, or pass probed=False to accept their word."


class _SpanCollector(SpanProcessor):
    """Collects a test's spans. A processor cannot be removed, so each provider keeps one, idle between tests."""

    spans: list[ReadableSpan] | None = None

    def on_end(self, span: ReadableSpan) -> None:
        if (spans := self.spans) is not None:
            spans.append(span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return True


_collectors: weakref.WeakKeyDictionary[Any, _SpanCollector] = weakref.WeakKeyDictionary()


class AgentEffects:
    """Judges the agent turns that one test makes. The `agent_effects` fixture returns it."""

    def __init__(self, spans: list[ReadableSpan]) -> None:
        self._spans = spans

    def watch(self, provider: Any) -> None:
        """Collect spans from this tracer provider too. The global provider is already watched."""
        if provider not in _collectors:
            provider.add_span_processor(_collectors.setdefault(provider, _SpanCollector()))
        _collectors[provider].spans = self._spans

    def verdicts(self, **settings: Any) -> list[Verdict]:
        """Wait for probes, then judge the test's turns so far. `settings` are keywords such as `writes` or `reads`."""
        if settings.keys() & {"claim_reader", "ask_reader", "decoders"}:
            raise TypeError("claim_reader, ask_reader and decoders need an EffectsSpanProcessor, with on_verdict")
        for finish in list(lifecycle.background_work):
            finish(_PROBE_SECONDS, False)
        verdicts = TraceJudge(Settings(**settings)).verdicts([list(map(SdkSpan, self._spans))])
        return [verdict for verdict in verdicts if verdict.turn.is_turn]

    def assert_landed(self, *, probed: bool = True, **settings: Any) -> Verdict:
        """Fail unless the last turn claimed a write, it landed, and nothing was found.

        With `probed=False`, a tool's report of success is enough where there is no probe.
        """
        __tracebackhide__ = True
        verdicts = self.verdicts(**settings)
        if not verdicts:
            raise AssertionError(_NO_TURN)
        verdict = verdicts[-1]
        if verdict.findings or verdict.verdict not in (("landed",) if probed else ("landed", "reported")):
            raise AssertionError("\n".join(_why_not(verdict)))
        return verdict


def _why_not(verdict: Verdict) -> Iterator[str]:
    reasons = f" ({printable(', '.join(verdict.reasons))})" if verdict.reasons else ""
    yield f"the turn's verdict is {verdict.verdict}{reasons}{', with findings' if verdict.findings else ''}"
    for finding in verdict.findings:
        yield from finding_lines(verdict, finding)
    if verdict.verdict == "reported":
        yield _UNPROBED
    elif verdict.verdict == "unread" and (advice := advice_on_unread(verdict.turn, verdict.reasons[0])):
        yield advice


@cache
def _own_provider() -> TracerProvider:
    """Return the fallback tracer provider. All tests share it, since a tracer keeps the first provider it finds."""
    return TracerProvider(ALWAYS_ON, shutdown_on_exit=False)


@contextmanager
def watching() -> Iterator[AgentEffects]:
    """Collect spans from the global tracer provider, or from a temporary one if none is set."""
    spans: list[ReadableSpan] = []
    effects = AgentEffects(spans)
    is_unset = isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if is_unset:
        compat.swap_tracer_provider(_own_provider())
    try:
        if hasattr(provider := trace.get_tracer_provider(), "add_span_processor"):
            effects.watch(provider)
        yield effects
    finally:
        for collector in _collectors.values():
            if collector.spans is spans:
                collector.spans = None
        if is_unset and compat.peek_tracer_provider() is _own_provider():
            compat.swap_tracer_provider(None)
