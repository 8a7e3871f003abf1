"""Runs one probe once on a real record, and shows what it read and compared."""

from __future__ import annotations

import difflib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from otel_effects._classify.calls import classify_call
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.blocks import Grid, render
from otel_effects._commands.shared.probe_reads import as_json, compared, read_now, targets_of, wanted_text
from otel_effects._common.errors import InputError
from otel_effects._common.settings import Settings
from otel_effects._config import Config
from otel_effects._config.placeholders import PLACEHOLDER, placeholders_in
from otel_effects._instrument.probing.compare import ABSENT, is_absent
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._instrument.tool_spec import probe_name_for
from otel_effects._model.span import ToolCallRecord
from otel_effects._prober.advice import ADVICE
from otel_effects._prober.call_values import CallValues, Scope
from otel_effects._prober.check import Checked, identifying
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._prober.expectations import Condition, wanted_value
from otel_effects._prober.run import ConfiguredRun

_WIDTH = 120
_OUTCOMES = {
    "done": ("The record is as this call intended.", 0),
    "not_done": (
        "The record is not as this call intended. Had the call reported success, it would be lost.",
        EXIT_FAILED,
    ),
    "unknown": ("The probe is blind.", EXIT_UNDECIDED),
}


def try_probe(config: Config, settings: Settings, tool: str, pairs: Sequence[str], result: str | None) -> int:
    name = _probe_name(config, tool)
    values = _values(tool, _parsed(pairs), result, settings)
    with closing(ConfiguredProbes(config, settings, only=name)) as probes:
        # A start of zero, since the record may have been written at any time.
        run = ConfiguredRun(probes.by_name[name], values, 0, time.time_ns())
        rows = [("Probe", f"{name}, by {run.probe.spec.source}"), ("Reads", _read_text(run))]
        try:
            state = read_now(run)
            checked = run.compare(state)
            rows += [("Saw", "no record" if is_absent(state) else as_json(state)), *_comparisons(checked, run)]
            status, reason, details = checked.answer.status, checked.answer.reason, checked.answer.checks_missing
        except BlindError as error:
            status, reason, details = "unknown", error.reason, (error.detail,)
            rows += _cause_of(error)
    sentence, exit_status = _OUTCOMES[status]
    rows.append(("Result", f"{status} ({'; '.join([reason, *details])}). {sentence}"))
    if status == "done" and reason == "absent":
        rows.append(("Note", "A read that goes to the wrong place finds nothing too. Try a record that exists."))
    if status == "unknown" and reason in ADVICE:
        rows.append(("To fix", ADVICE[reason]))
    print(*render(Grid([(label, run.probe.without_secrets(text)) for label, text in rows]), width=_WIDTH), sep="\n")
    return exit_status


def _probe_name(config: Config, tool: str) -> str:
    if config.path is None:
        raise InputError("--try needs --config, or OTEL_EFFECTS_CONFIG")
    if (name := probe_name_for(tool, config.probes)) is None:
        nearest = difflib.get_close_matches(tool, config.probes, 1, 0)
        raise InputError(
            f"{config.path} has no probe for {tool!r}" + (f"; the nearest is {nearest[0]}" if nearest else "")
        )
    return name


def _values(tool: str, given: dict[str, Any], result: str | None, settings: Settings) -> CallValues:
    """Each value goes by the name that a placeholder has for it, as in `result.id=7` or `customer.id=C-1`."""
    kept = {name: given.pop(name) for name in settings.keep if name in given and "." in name}
    answered = {name.removeprefix("result."): given.pop(name) for name in list(given) if name.startswith("result.")}
    if answered and result is not None:
        raise InputError(f"give --result or result.{next(iter(answered))}=, and not both")
    call = ToolCallRecord(tool, None, given, json.dumps(answered) if answered else result)
    return CallValues(classify_call(call, settings, probed=True), scope=Scope(kept=kept))


def _parsed(pairs: Sequence[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for pair in pairs:
        name, equals, arguments[name] = pair.partition("=")
        if not (name and equals):
            raise InputError(f"{pair!r} is no argument; write NAME=VALUE, as in id=T-1 priority=P1")
        with suppress(ValueError, RecursionError):
            arguments[name] = json.loads(arguments[name])
    return arguments


def _read_text(run: ConfiguredRun) -> str:
    """The read with the call's values, and with its variables by name."""
    read, known = run.read, targets_of(run)
    if run.probe.spec.source in ("sql", "mcp"):
        return f"{read.target} with {as_json(known)}"
    return PLACEHOLDER.sub(lambda found: str(known.get(found[1], found[0])), read.target)


def _comparisons(checked: Checked, run: ConfiguredRun) -> Iterator[tuple[str, str]]:
    expected, answer = checked.expected, checked.answer
    if expected is ABSENT or isinstance(expected, Condition):
        yield "Expected", "no record" if expected is ABSENT else wanted_text(expected)
    if not isinstance(expected, Mapping) or is_absent(checked.record):
        return
    for name, wanted in expected.items():
        word = "Differs" if name in answer.fields else "Matches" if f"field {name}" in answer.checks_run else "Unsure"
        yield word, compared(name, wanted, checked.record)
    yield from _omissions(expected, run)


def _omissions(expected: Mapping[str, Any], run: ConfiguredRun) -> Iterator[tuple[str, str]]:
    """The fields of `expect` for which the call has no value, and the arguments that nothing was compared with."""
    stated = run.probe.spec.expect
    for name, template in stated.items() if isinstance(stated, Mapping) else ():
        if name not in expected:
            yield "Left out", f"{name}: the call has no {' or '.join(placeholders_in(template))}"
    used, arguments = list(map(wanted_value, expected.values())), run.values.arguments
    ids = identifying(run.read, run.values, arguments)
    unused = [name for name, value in arguments.items() if name not in ids and value not in used]
    if unused:
        yield "Not compared", ", ".join(unused)


def _cause_of(error: BaseException) -> Iterator[tuple[str, str]]:
    """What the driver or the tool said. A running probe keeps that to itself, as it may hold users' values."""
    cause = error.__context__
    if cause is not None and str(cause):
        yield "Cause", str(cause)
