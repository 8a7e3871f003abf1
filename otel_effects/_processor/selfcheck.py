"""Warns once about a set-up that cannot work: a sampler that drops turns, or metrics with no reader."""

import time
from typing import Any

from opentelemetry import trace

from otel_effects._common import compat
from otel_effects._common.notices import SAMPLED_AWAY
from otel_effects._export.reporter import Reporter

# Set-up code may still be running when the first spans end.
_STARTUP_SECONDS = 5.0


class SelfCheck:
    def __init__(self, reporter: Reporter, owner: object) -> None:
        self._reporter = reporter
        self._owner_id = id(owner)
        self._created = time.monotonic()
        self._checked_metrics = False
        self._trusts_unsampled: bool | None = None
        # The provider's sampler: None until it is known, and False if it cannot be seen.
        self.sampler: Any = None

    def __call__(self, has_judged: bool) -> bool:
        """Run the checks that are due. Return whether a trace that is recorded but not sampled has all its spans."""
        if self._trusts_unsampled is None:
            if self.sampler is None and time.monotonic() - self._created > _STARTUP_SECONDS:
                self.sampler = self._global_sampler()
            if self.sampler is not None:
                self._check_sampler()
        if has_judged and not self._checked_metrics:
            self._checked_metrics = True
            if advice := self._reporter.backend.missing_reader_advice():
                self._reporter.notice("no_metric_reader", advice)
        return self._trusts_unsampled is not False

    def _global_sampler(self) -> Any:
        """Return the global provider's sampler if our processor is on it, for when a sampler drops every span."""
        provider = trace.get_tracer_provider()
        is_ours = any(id(processor) == self._owner_id for processor in compat.processors_of_provider(provider))
        return getattr(provider, "sampler", None) if is_ours else None

    def _check_sampler(self) -> None:
        """Warn if the sampler drops turns. Its description is the only public view inside `ParentBased`."""
        self._trusts_unsampled = bool(self.sampler)
        description = str(self.sampler.get_description()) if self.sampler else ""
        is_parent_based = description.startswith("ParentBased")
        root = description.partition("remoteParentSampled")[0]
        if is_parent_based and "Record" in root and "localParentNotSampled:AlwaysOff" in description:
            self._trusts_unsampled = False
            self._reporter.notice("sampled_away", "The recording sampler is inside ParentBased. " + SAMPLED_AWAY)
        elif root.removeprefix("ParentBased{root:").startswith(("AlwaysOff", "TraceIdRatio")) and "{1.0}" not in root:
            self._reporter.notice("sampled_away", SAMPLED_AWAY)
