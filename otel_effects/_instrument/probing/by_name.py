"""Probes for tools that cannot be decorated, looked up by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache

from opentelemetry.trace import TracerProvider

from otel_effects._common import validation
from otel_effects._common.name_patterns import NamePatterns
from otel_effects._common.notices import warn_once
from otel_effects._common.variables import names_setting
from otel_effects._instrument.probing.spec import Probe
from otel_effects._instrument.tool import WATCHED, Tool


class ProbedTools:
    def __init__(
        self,
        probes: Mapping[str, Probe],
        critical: Iterable[str] | None,
        record_values: bool,
        provider: TracerProvider | None,
    ) -> None:
        if not isinstance(probes, Mapping) or not all(isinstance(probe, Probe) for probe in probes.values()):
            raise TypeError('probes must map tool names or globs to probes: {"update_ticket": Probe(read, expect)}')
        validation.switches(record_values=record_values)
        validation.tracer_provider(provider)
        self.probes = dict(probes)
        self._patterns = [(NamePatterns("probes", [name]), probe) for name, probe in probes.items()]
        self.critical = NamePatterns("critical", names_setting("critical", critical))
        self._record_values = record_values
        self._provider = provider
        self.get = lru_cache(1024)(self._find)

    def unless_decorated(self, name: str, function: object) -> Tool | None:
        """A second watcher around `@effect` or `@act` would count each write twice."""
        tool = self.get(name)
        if tool is None or not hasattr(function, WATCHED):
            return tool
        warn_once("probed_twice", f"{name} has @effect or @act, so its probe by name is not used: give it there.")
        return None

    def _find(self, name: str) -> Tool | None:
        probe = self.probes.get(name) or next((probe for names, probe in self._patterns if names.match(name)), None)
        if probe is None:
            return None
        critical = self.critical.match(name)
        return Tool(name, probe, critical, record_values=self._record_values, provider=self._provider)
