"""Decodes a mapping by the table of known shapes. To add a shape, add its function and its keys to `_SHAPES`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any, Final

from otel_effects._classify.results import batches, protocols, statuses, wrappers
from otel_effects._classify.results.fields import STATES, SUCCESS_FLAGS, Decode, KeyLayout, ResultFields, layout_of
from otel_effects._classify.results.reports import ASSUMED_DONE, EMPTY, is_failure
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._model.evidence import CallResult

Shape = Callable[[ResultFields], CallResult | None]

# A shape is tried if the mapping has any of its keys, which are in lower case and without `_` or `-`.
# The first shape to answer decides.
_SHAPES: Final[tuple[tuple[Shape, Collection[str]], ...]] = (
    (protocols.tool_message, ("type", "iserror", "toolcallid")),
    (protocols.envelope, ("status",)),
    (protocols.http_response, protocols.HTTP_CODES),
    (protocols.aws_metadata, protocols.AWS_METADATA),
    (protocols.graphql, ("data",)),
    (protocols.validation_problem, ("loc",)),
    (protocols.operation_outcome, ("resourcetype",)),
    (statuses.refusal_flag, statuses.REFUSAL_FLAGS),
    (batches.failure_count, batches.FAILURE_COUNTS),
    (batches.error_list, batches.ERROR_LISTS),
    (statuses.success_flag, SUCCESS_FLAGS),
    (statuses.error_field, statuses.ERROR_FIELDS),
    (wrappers.error_type, ("message",)),
    (statuses.dry_run, ("dryrun",)),
    (protocols.finished_process, protocols.EXIT_CODES),
    (statuses.status_word, STATES),
    (statuses.waiting_flag, statuses.WAITING_FLAGS),
    (statuses.action_flag, statuses.ACTION_FLAGS),
    (batches.nothing_changed, batches.CHANGE_COUNTS),
    (protocols.long_running_operation, ("done",)),
    (statuses.redacted_status, statuses.STATUS_FIELDS),
    (wrappers.bare_reason, ("reason",)),
    (wrappers.wrapped_result, wrappers.WRAPPER_KEYS),
)

_MAX_KEYS: Final = 1_000
_MAX_CACHED_KEY_TEXT: Final = 2_000
# A tool returns the same keys every time, so what they imply is worked out once.
_by_keys: BoundedMap[tuple[object, ...], tuple[KeyLayout, list[Shape]]] = BoundedMap(512)


def from_mapping(mapping: dict[Any, Any], decode: Decode) -> CallResult:
    if not mapping:
        return EMPTY
    keys = tuple(islice(mapping, _MAX_KEYS))
    layout, shapes = _by_keys.get(keys) or _read_keys(keys)
    fields = ResultFields(mapping, layout, decode)
    report, decided_by = ASSUMED_DONE, None
    for shape in shapes:
        if answer := shape(fields):
            report, decided_by = answer, shape
            break
    if (is_failure(report) or report is EMPTY) and "resourceid" not in layout.names:
        return report  # an id beside an error is often the error's own
    report = fields.identify(report)
    # A tool message's own id and status are the framework's, and say nothing of the write.
    if report.assumed and decided_by is not protocols.tool_message and (report.resource_id or _shows_success(fields)):
        return report._replace(assumed=False)
    return report


def _shows_success(fields: ResultFields) -> bool:
    return batches.counts_a_change(fields) or statuses.reports_success(fields) or protocols.has_2xx_status(fields)


def _read_keys(keys: tuple[object, ...]) -> tuple[KeyLayout, list[Shape]]:
    """The layout of a mapping with these keys, and the shapes that it may have."""
    layout = layout_of(keys)
    shapes = [shape for shape, names in _SHAPES if not layout.names.keys().isdisjoint(names)]
    if len(keys) == 1:
        shapes.append(wrappers.sole_member)
    if sum(len(key) if type(key) is str else _MAX_CACHED_KEY_TEXT for key in keys) < _MAX_CACHED_KEY_TEXT:
        _by_keys.put(keys, (layout, shapes))
    return layout, shapes
