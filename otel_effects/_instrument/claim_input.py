"""A claim as the application gives it: its validation, and its span attributes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._classify.operations.fold import fold
from otel_effects._common import validation
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._model import names
from otel_effects._model.evidence import StructuredClaim
from otel_effects._model.vocabulary import CLAIM_STATUSES, ClaimStatus

Done = Iterable[str] | Mapping[str, Mapping[str, Any]]


class ClaimInput(NamedTuple):
    """The validated arguments of `claim()`."""

    text: str | None
    status: ClaimStatus | None
    done: tuple[str, ...]
    not_done: tuple[str, ...]
    # For a tool's name or an operation id, the values that the agent says it wrote.
    values: Mapping[str, Mapping[str, Any]]

    def stated(self, probe_runs: Sequence[ProbeRun]) -> StructuredClaim | None:
        if self.status is None and not self.done and not self.not_done:
            return None
        return StructuredClaim(self.status, self.done, self.not_done, self.misstated(probe_runs))

    def misstated(self, probe_runs: Sequence[ProbeRun]) -> tuple[str, ...]:
        """Return the tools or operation ids whose claimed values the probes contradict for all of their writes."""
        wrong = []
        for name, values in self.values.items():
            named = {run.call: run for run in probe_runs if name in (run.call.tool, run.call.operation_id)}
            latest = [named[action.attempts[-1]] for action in fold(list(named))]
            if latest and all(probe_run.contradicts(values) for probe_run in latest):
                wrong.append(name)
        return tuple(wrong)

    def attributes(self, probe_runs: Sequence[ProbeRun]) -> dict[str, Any]:
        attributes = {
            names.CLAIM_TEXT: self.text,
            names.CLAIM_STATUS: self.status,
            names.CLAIM_DONE: self.done or None,
            names.CLAIM_NOT_DONE: self.not_done or None,
            names.CLAIM_MISSTATED: self.misstated(probe_runs) or None,
        }
        return {name: value for name, value in attributes.items() if value is not None}


def parse_claim(
    text: str | None, status: ClaimStatus | None, done: Done | None, not_done: Iterable[str] | None
) -> ClaimInput | None:
    """Validate `claim()`'s arguments. Return None if none was given. Empty lists claim that nothing was written."""
    if text is not None and not isinstance(text, str):
        raise TypeError(f"a claim's text must be a str, not {type(text).__name__}: give data as status, done, not_done")
    if status is not None:
        validation.one_of("status", status, CLAIM_STATUSES)
    values = {}
    if isinstance(done, Mapping):
        if not all(isinstance(fields, Mapping) for fields in done.values()):
            raise TypeError('done must list names, or map each to its values: {"update_ticket": {"priority": "P1"}}')
        values = {name: dict(fields) for name, fields in done.items() if fields}
    done_names, not_done_names = _listed("done", done), _listed("not_done", not_done)
    if status is None and not done_names and not not_done_names:
        if done is not None or not_done is not None:
            status = "none"
        elif text is None:
            return None
    return ClaimInput(text, status, done_names, not_done_names, values)


def _listed(setting: str, names: Iterable[str] | None) -> tuple[str, ...]:
    if isinstance(names, str):
        names = [names]
    elif isinstance(names, bool):
        raise TypeError(f'{setting} lists tool names: for the whole turn, give status="done" or status="not_done"')
    return tuple(validation.name(f"each name in {setting}", name) for name in names or ())
