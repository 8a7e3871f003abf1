"""Measure whether what an AI agent said it did really happened.

Names load on first use, so that instrumentation never imports the SDK.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from otel_effects._common.settings import ClosingMessage as ClosingMessage
    from otel_effects._control.act import act as act
    from otel_effects._control.gate import Decision as Decision
    from otel_effects._control.gate import Gate as Gate
    from otel_effects._export.events import FindingEvents as FindingEvents
    from otel_effects._export.ledger.sink import Ledger as Ledger
    from otel_effects._instrument.effects import effect as effect
    from otel_effects._instrument.effects import settle as settle
    from otel_effects._instrument.probing.spec import Probe as Probe
    from otel_effects._instrument.turns import OpenTurn as OpenTurn
    from otel_effects._instrument.turns import claim as claim
    from otel_effects._instrument.turns import turn as turn
    from otel_effects._model.typed_results import Envelope as Envelope
    from otel_effects._model.typed_results import Outcome as Outcome
    from otel_effects._model.verdict import Finding as Finding
    from otel_effects._model.verdict import Verdict as Verdict
    from otel_effects._model.version import __version__ as __version__
    from otel_effects._processor.content_filter import ContentFilter as ContentFilter
    from otel_effects._processor.finding_traces import FindingTraces as FindingTraces
    from otel_effects._processor.install import install as install
    from otel_effects._processor.probe_processor import ProbeProcessor as ProbeProcessor
    from otel_effects._processor.processor import EffectsSpanProcessor as EffectsSpanProcessor
    from otel_effects._processor.sampler import RecordingSampler as RecordingSampler

_HOMES = {
    "ClosingMessage": "_common.settings",
    "ContentFilter": "_processor.content_filter",
    "Decision": "_control.gate",
    "EffectsSpanProcessor": "_processor.processor",
    "Envelope": "_model.typed_results",
    "Finding": "_model.verdict",
    "FindingEvents": "_export.events",
    "FindingTraces": "_processor.finding_traces",
    "Gate": "_control.gate",
    "Ledger": "_export.ledger.sink",
    "OpenTurn": "_instrument.turns",
    "Outcome": "_model.typed_results",
    "Probe": "_instrument.probing.spec",
    "ProbeProcessor": "_processor.probe_processor",
    "RecordingSampler": "_processor.sampler",
    "Verdict": "_model.verdict",
    "act": "_control.act",
    "claim": "_instrument.turns",
    "effect": "_instrument.effects",
    "install": "_processor.install",
    "settle": "_instrument.effects",
    "turn": "_instrument.turns",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:  # a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("otel_effects._model.version").__version__
        if name not in _HOMES:
            raise AttributeError(f"module 'otel_effects' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"otel_effects.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
