"""Say once what keeps the product from working: a sampler that hides turns, or metrics with nowhere to go."""

from __future__ import annotations

import time
from typing import Any

from opentelemetry import trace

from otel_effects._common import compat
from otel_effects._common.notices import SAMPLED_AWAY
from otel_effects._export.reporter import Reporter

# Set-up code may still be running when the first spans end.
_GRACE = 5.0


class SelfCheck:
    def __init__(self, reporter: Reporter, owner: object) -> None:
        self._reporter = reporter
        self._owner_id = id(owner)
        self._made = time.monotonic()
        self._checked_outlet = False
        self._trusts_unsampled: bool | None = None
        # The first span to start shows its provider's sampler.
        self.sampler: Any = None

    def __call__(self, has_judged: bool) -> bool:
        """Return whether a trace that is recorded but not sampled comes whole."""
        is_settled = time.monotonic() - self._made > _GRACE
        if self._trusts_unsampled is None:
            if self.sampler is None and is_settled:
                self.sampler = self._global_sampler()
            if self.sampler is not None:
                self._check_sampler()
        if has_judged and not self._checked_outlet:
            self._checked_outlet = True
            if advice := self._reporter.backend.missing_reader_advice():
                self._reporter.notice("no_outlet", advice)
        return self._trusts_unsampled is not False

    def _global_sampler(self) -> Any:
        """A sampler that drops everything starts no span for us to learn it from."""
        provider = trace.get_tracer_provider()
        is_ours = any(id(processor) == self._owner_id for processor in compat.processors_of_provider(provider))
        return getattr(provider, "sampler", None) if is_ours else None

    def _check_sampler(self) -> None:
        self._trusts_unsampled = bool(self.sampler)
        description = str(self.sampler.get_description()) if self.sampler else ""
        is_parent_based = description.startswith("ParentBased")
        root = description.partition("remoteParentSampled")[0]
        if is_parent_based and "Record" in root and "localParentNotSampled:AlwaysOff" in description:
            self._trusts_unsampled = False
            self._reporter.notice("sampled_away", "The recording sampler is inside ParentBased. " + SAMPLED_AWAY)
        elif root.removeprefix("ParentBased{root:").startswith(("AlwaysOff", "TraceIdRatio")) and "{1.0}" not in root:
            self._reporter.notice("sampled_away", SAMPLED_AWAY)
