"""What a user declared about a write tool: on a decorator, or by name for a tool that cannot be decorated."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from opentelemetry.trace import TracerProvider

from otel_effects._common import lifecycle, validation
from otel_effects._common.notices import warn_once
from otel_effects._common.settings import NamePatterns, environment, names_setting
from otel_effects._instrument import fault_hook
from otel_effects._instrument.probing.spec import Binding, Probe, ShorthandProbe

# Set on a wrapper, so that other wrappers do not watch the same write twice.
WATCHED = "__otel_effects_tool__"

_MAX_DECORATED = 2_000


@dataclass(frozen=True)
class ToolSpec:
    name: str
    probe: Probe | None = None
    critical: bool = False
    idempotent: bool | None = None
    operation_id: str | Binding | None = None
    harness: bool = False
    record_values: bool = False
    provider: TracerProvider | None = None

    def __post_init__(self) -> None:
        validation.switches(critical=self.critical, idempotent=self.idempotent, record_values=self.record_values)
        validation.tracer_provider(self.provider)

    def named(self, name: str) -> ToolSpec:
        """Return a copy with this name, marked critical if the name matches `OTEL_EFFECTS_CRITICAL`."""
        if len(lifecycle.decorated_tools) < _MAX_DECORATED:
            lifecycle.decorated_tools.add(name)
        return replace(self, name=name, critical=self.critical or _critical(environment("critical") or "").match(name))

    def operation_of(self, arguments: Mapping[str, Any]) -> str | None:
        given = self.operation_id
        found = given.bound(arguments)() if isinstance(given, Binding) else given
        return None if found is None else str(found)


def operation_binding(given: Callable[..., object]) -> Binding:
    return Binding("operation_id", validation.sync_function("operation_id", given))


@lru_cache(maxsize=1)
def _critical(patterns: str) -> NamePatterns:
    return NamePatterns("critical", patterns)


def probe_of(
    probe: Probe | None, read: Callable[..., Any] | None, expect: object, sample_rate: float | None
) -> Probe | None:
    """Return the probe given as `probe=`, or build one from `read=`, `expect=` and `sample_rate=`. None if neither."""
    if probe is not None:
        if not isinstance(probe, Probe):
            raise TypeError(f"probe must be a Probe(read, expect), not {probe!r}: a bare function goes in read=")
        if read is not None or expect is not None or sample_rate is not None:
            raise TypeError("give probe=Probe(...), or else read=, expect= and sample_rate=, but not both")
        return probe
    if read is None:
        if expect is not None or sample_rate is not None:
            raise TypeError("expect= and sample_rate= describe a probe, which also needs read=")
        return None
    return ShorthandProbe(read, expect, sample_rate=sample_rate)


def probe_name_for(tool: str, probes: Mapping[str, object]) -> str | None:
    """The tool's own name if it has a probe, or else the first glob that fits."""
    return tool if tool in probes else next((name for name in probes if _glob(name)(tool)), None)


@lru_cache(4096)
def _glob(name: str) -> Callable[[str], bool]:
    return NamePatterns("probes", [name]).match


class ProbedTools:
    """Looks up a tool's spec in a mapping of names or globs to probes."""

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
        fault_hook.block_if_unhooked()
        self.probes = dict(probes)
        validation.name_list("probes", probes)
        self.critical = NamePatterns("critical", names_setting("critical", critical))
        self._record_values = record_values
        self._provider = provider
        self.get = lru_cache(1024)(self._find)

    def unless_decorated(self, name: str, function: object) -> ToolSpec | None:
        """The tool's spec, or None if it has `@effect` or `@act`, since each write would then count twice."""
        tool = self.get(name)
        if tool is None or not hasattr(function, WATCHED):
            return tool
        warn_once("probed_twice", f"{name} has @effect or @act, so its probe by name is not used: give it there.")
        return None

    def announce(self) -> None:
        """Have the running processors check that each name fits some tool."""
        lifecycle.probed_names.update(dict.fromkeys(self.probes, time.monotonic()))

    def _find(self, name: str) -> ToolSpec | None:
        self.announce()
        probe = self.probes.get(probe_name_for(name, self.probes) or "")
        if probe is None:
            return None
        critical = self.critical.match(name)
        return ToolSpec(name, probe, critical, record_values=self._record_values, provider=self._provider)
