"""Picks the shapes that a mapping's keys call for. To add a shape, add its function and its keys to `_SHAPES`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any, Final, NamedTuple

from otel_effects._classify.results import batches, protocols, statuses, wrappers
from otel_effects._classify.results.fields import (
    ERROR_CODES,
    ERRORS,
    STATES,
    SUCCESS_FLAGS,
    Decode,
    KeyLayout,
    ResultFields,
    identify,
    layout_of,
)
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE, EMPTY, is_failure
from otel_effects._model.evidence import CallResult

Shape = Callable[[ResultFields], CallResult | None]

# The first shape to answer decides. Keys are in lower case, without `_` or `-`.
_SHAPES: Final[tuple[tuple[Shape, Collection[str]], ...]] = (
    (protocols.tool_message, ("type", "iserror", "toolcallid")),
    (protocols.envelope, ("status",)),
    (protocols.http_response, protocols.HTTP_CODES),
    (protocols.aws_metadata, ("responsemetadata", "$metadata")),
    (protocols.graphql, ("data",)),
    (protocols.validation_problem, ("loc",)),
    (protocols.operation_outcome, ("resourcetype",)),
    (statuses.refusal_flag, statuses.REFUSAL_FLAGS),
    (batches.failure_count, batches.FAILURE_COUNTS),
    (batches.error_list, batches.ERROR_LISTS),
    (statuses.success_flag, SUCCESS_FLAGS),
    (statuses.error_field, (*ERRORS, *ERROR_CODES, "functionerror", "traceback")),
    (wrappers.error_type, ("message",)),
    (statuses.dry_run, ("dryrun",)),
    (protocols.finished_process, protocols.EXIT_CODES),
    (statuses.status_word, STATES),
    (statuses.waiting_flag, statuses.WAITING_FLAGS),
    (statuses.action_flag, statuses.ACTION_FLAGS),
    (batches.nothing_changed, batches.CHANGE_COUNTS),
    (protocols.long_running_operation, ("done",)),
    (statuses.redacted_status, (*SUCCESS_FLAGS, "status", "statuscode", "error")),
    (wrappers.bare_reason, ("reason",)),
    (wrappers.wrapped_result, wrappers.WRAPPER_KEYS),
)

_CUES: Final = frozenset(name for _, names in _SHAPES for name in names)
_PLAIN_YES: Final = frozenset(("ok", "success", "sent", "created", "updated", "deleted", "cancelled", "completed"))


class _Plan(NamedTuple):
    layout: KeyLayout
    shapes: tuple[Shape, ...]
    # The key of a status or flag, if no other key has anything to say.
    sole_verdict: str | None


_MAX_KEYS: Final = 1_000
_MAX_PLANS: Final = 512
_MAX_PLAN_TEXT: Final = 2_000
# A tool answers with the same keys every time, so the work on them is done once.
_plans: dict[tuple[object, ...], _Plan] = {}


def from_mapping(mapping: dict[Any, Any], decode: Decode) -> CallResult:
    if not mapping:
        return EMPTY
    keys = tuple(mapping) if len(mapping) <= _MAX_KEYS else tuple(islice(mapping, _MAX_KEYS))
    layout, shapes, sole_verdict = _plans.get(keys) or _plan(keys)
    if sole_verdict and _is_plain_yes(mapping[sole_verdict]):
        return identify(DONE, mapping, layout)
    fields = ResultFields(mapping, layout, decode)
    report, decided_by = ASSUMED_DONE, None
    for shape in shapes:
        if answer := shape(fields):
            report, decided_by = answer, shape
            break
    if report.status != "done" and (is_failure(report) or report is EMPTY) and "resourceid" not in layout.names:
        return report  # an id beside an error is as often the error's own
    identified = identify(report, mapping, layout)
    # A tool message's own id and status are the framework's, and say nothing of the write.
    if (
        report.assumed
        and decided_by is not protocols.tool_message
        and (identified.resource_id or _shows_success(fields))
    ):
        return identified._replace(assumed=False)
    return identified


def _shows_success(fields: ResultFields) -> bool:
    return statuses.reports_success(fields) or protocols.has_2xx_status(fields) or batches.counts_a_change(fields)


def _is_plain_yes(value: object) -> bool:
    return value is True or (type(value) is str and value in _PLAIN_YES)


def _plan(keys: tuple[object, ...]) -> _Plan:
    layout = layout_of(keys)
    shapes = [shape for shape, names in _SHAPES if not layout.names.keys().isdisjoint(names)]
    if len(keys) == 1:
        shapes.append(wrappers.sole_member)
    cues = [name for name in layout.names if name in _CUES]
    is_sole = len(cues) == 1 and cues[0] in ("status", "ok", "success")
    plan = _Plan(layout, tuple(shapes), layout.names[cues[0]] if is_sole else None)
    if sum(len(key) if type(key) is str else _MAX_PLAN_TEXT for key in keys) < _MAX_PLAN_TEXT:
        if len(_plans) >= _MAX_PLANS:
            _plans.clear()
        _plans[keys] = plan
    return plan
