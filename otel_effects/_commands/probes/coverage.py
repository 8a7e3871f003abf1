"""Each write tool with its probe, and how many of its writes a probe read."""

from __future__ import annotations

import json
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from otel_effects._classify.tools import tool_profile
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import counted, percent
from otel_effects._config.placeholders import is_from_result
from otel_effects._config.probe_specs import ProbeSpec
from otel_effects._export.metrics.counts import probe_state
from otel_effects._instrument.tool_spec import probe_name_for
from otel_effects._model import names
from otel_effects._prober.advice import ADVICE

_MAX_TOOLS = 1_000
_MAX_METRICS_BYTES = 64 * 2**20
_WIDTH = 120
_NOT_IN_TRACES = "The file's probes make no spans, so traces do not show how they did. Give a ledger, or --metrics."
_PART_OF_TURNS = "The ledger holds only the turns with a finding or an unknown, so these shares are not of all writes."


class Coverage:
    def __init__(self, specs: Mapping[str, ProbeSpec]) -> None:
        self._specs = specs
        self._sources: dict[str, str] = {name: spec.source for name, spec in specs.items()}
        self._states: dict[str, Counter[str]] = defaultdict(Counter)
        self._blind_reasons: dict[str, Counter[str]] = defaultdict(Counter)
        self._matched: set[str | None] = set()
        self._has_input = self._has_results = False
        self._notes: list[str] = []

    def read_files(self, inputs: Inputs) -> None:
        for verdict in inputs.verdicts():
            turn = verdict.turn
            self._matched.update(probe_name_for(tool, self._sources) for tool in turn.known_tools)
            for call in turn.calls:
                if call.purpose == "write" and not call.settlement:
                    tool = call.tool if call.tool in self._states or len(self._states) < _MAX_TOOLS else names.OTHER
                    self._states[tool][state := probe_state(call)] += 1
                    if state == "blind" and call.probe and call.probe.reason in ADVICE:
                        self._blind_reasons[tool][call.probe.reason] += 1
        self._has_input, self._has_results = True, inputs.has_ledger
        self._notes += inputs.caveats() + ([] if inputs.has_rates else [_PART_OF_TURNS])
        self._notes += [_NOT_IN_TRACES] if self._specs and not inputs.has_ledger else []

    def read_metrics(self, url: str) -> None:
        for name, labels, value in _samples(url):
            if name == names.PROBE_COVERAGE.prometheus_name and value:
                self._states[labels.get("tool", names.NONE)][labels.get("state", "")] += round(value)
            elif name == names.CONFIGURED_PROBES.prometheus_name:
                self._sources.setdefault(probe := labels.get("probe", names.NONE), labels.get("source", ""))
                self._matched.update([probe] if value else [])
        self._has_input = self._has_results = True

    @property
    def status(self) -> int:
        if not self._states:
            return EXIT_UNDECIDED if self._has_input else 0
        has_gap = any(row["probe"] is None or row["blind"] for row in self._rows())
        return EXIT_FAILED if has_gap or self._unmatched() else 0

    def json_lines(self) -> Iterator[str]:
        yield from map(json.dumps, self._rows())
        yield from (json.dumps({"tool": None, "probe": n, "source": self._sources[n]}) for n in self._unmatched())

    def text_lines(self) -> list[str]:
        if not self._has_input:
            rows = [(name, spec.source, spec.read.target) for name, spec in self._specs.items()]
            table = Grid([("tool", "probe", "reads"), *rows]) if rows else Lines(["The file has no probe."])
            notes = [*self._weaknesses(), "To see which writes they cover, give traces, a ledger or --metrics."]
            return render(table) + render(Lines(["", *notes]), width=_WIDTH)
        header = ("tool", "probe", "writes", "probed", "blind", "superseded")
        table = Grid([header, *map(_cells, self._rows())], numeric=range(2, 6))
        notes = [f"The probe for {name} matches no tool that was called or offered." for name in self._unmatched()]
        for tool, reasons in self._blind_reasons.items():
            notes += [f"{tool} was blind as {reason}. {ADVICE[reason]}" for reason, _ in reasons.most_common(2)]
        if skipped := sum(states["skipped"] for states in self._states.values()):
            notes.append(f"Not probed: {counted(skipped, 'write')} that sampling left out, or that failed with no id.")
        notes += [*self._weaknesses(), *self._notes]
        lines = render(table if self._states else Lines(["No write was seen."]))
        return lines + render(Lines(["", *notes] if notes else []), width=_WIDTH)

    def _rows(self) -> list[dict[str, Any]]:
        """The tools with the most unread writes first."""
        rows = []
        for tool, states in self._states.items():
            name, writes = probe_name_for(tool, self._sources), states.total()
            in_code = states["no_probe"] < writes and not (name and self._has_results)
            # What traces cannot show is not zero.
            is_known = in_code or name is None or self._has_results
            probed = writes - states["no_probe"] - states["skipped"]
            counts = {"probed": probed, "blind": states["blind"], "superseded": states["superseded"]}
            rows.append(
                {
                    "tool": tool,
                    "probe": "code" if in_code else name,
                    "source": None if in_code else self._sources.get(name or ""),
                }
                | {"writes": writes}
                | (counts if is_known else dict.fromkeys(counts))
            )
        return sorted(rows, key=lambda row: (row["probe"] is not None, -(row["blind"] or 0), row["tool"]))

    def _unmatched(self) -> list[str]:
        matched = self._matched | {probe_name_for(tool, self._sources) for tool in self._states}
        return [name for name in self._sources if name not in matched]

    def _weaknesses(self) -> Iterator[str]:
        """The probes that work on a healthy service, and cannot see an endpoint that answers 200 and does nothing."""
        for name, spec in self._specs.items():
            adds = tool_profile(name).effect == "adds"
            if spec.search is None and any(map(is_from_result, spec.read.names)):
                fix = "Give it a search." if adds else "Read by an argument, or by an attribute under keep."
                yield f"The probe for {name} reads by the tool's result, so an empty answer leaves it blind. {fix}"
            elif spec.expect == "exists" and not adds:
                yield f"The probe for {name} expects only that the record exists, which it did before. Name fields."


def _cells(row: Mapping[str, Any]) -> tuple[str, ...]:
    probe = row["source"] or row["probe"] or "none"
    probe += f" ({row['probe']})" if row["source"] and row["probe"] != row["tool"] else ""
    if row["probed"] is None:
        return row["tool"], probe, f"{row['writes']:,}", "-", "-", "-"
    share = percent(row["probed"] / row["writes"])
    return row["tool"], probe, f"{row['writes']:,}", share, f"{row['blind']:,}", f"{row['superseded']:,}"


def _samples(url: str) -> list[tuple[str, dict[str, str], float]]:
    url = url if "://" in url else f"http://{url}/metrics"
    if not url.startswith(("http://", "https://")):
        raise InputError("--metrics must be a URL, such as http://127.0.0.1:9464/metrics")
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            text = response.read(_MAX_METRICS_BYTES).decode(errors="replace")
        ours = "\n".join(line for line in text.split("\n") if line.startswith("agent_effects_"))
        samples = [sample[:3] for family in text_string_to_metric_families(ours) for sample in family.samples]
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(f"--metrics cannot be read: {getattr(error, 'reason', type(error).__name__)}") from None
    if "agent_effects_" not in text:
        raise InputError("--metrics has none of our metrics; give the /metrics of the processor or of serve")
    return samples
