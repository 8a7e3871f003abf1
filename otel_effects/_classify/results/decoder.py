"""Decodes a result and its nested values by type, within limits on depth and work. Mappings go by `_SHAPES`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any, Final

from otel_effects._classify.results import (
    batches,
    envelopes,
    errors,
    protocols,
    reports,
    statuses,
    tasks,
    vendors,
    wrappers,
)
from otel_effects._classify.results.fields import (
    MAX_KEYS,
    STATES,
    SUCCESS_FLAGS,
    KeyLayout,
    ResultFields,
    describe,
    layout_of,
)
from otel_effects._classify.results.objects import simplify
from otel_effects._classify.results.parsing import parse
from otel_effects._classify.results.prose import is_identifier
from otel_effects._classify.results.reports import combine, is_failure
from otel_effects._classify.results.texts import from_text
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._model.evidence import CallResult

_MAX_DEPTH: Final = 12
# Work is counted in characters, plus a fixed cost for each value so that a cyclic structure also reaches the limit.
_MAX_WORK: Final = 8 * reports.MAX_TEXT
_WORK_PER_VALUE: Final = 50
# A bare 0 may be "no rows" or a clean exit, and a bare 404 may be an id or an HTTP status.
_AMBIGUOUS_NUMBERS: Final = frozenset((0, 400, 401, 403, 404, 409, 422, 429, 500, 502, 503, 504))
_ERROR_REPRS: Final = ("Error", "Exception", "ErrorResponse", "Failure", "Err")
_FALSE: Final = reports.failed("the tool returned false")

# `str(error)` of a lost connection in `requests` reads as a tuple.
_REQUESTS_ERRORS: Final = ("('Connection aborted", "('Connection broken", '("Connection broken')
_BLOCK_TYPES: Final = ("text", "image", "audio", "resource", "resource_link")

Shape = Callable[[ResultFields], CallResult | None]

# A shape is tried if the mapping has any of its keys, which are in lower case and without `_` or `-`.
# The first shape to answer decides.
_SHAPES: Final[tuple[tuple[Shape, Collection[str]], ...]] = (
    (tasks.mcp_result_type, ("resulttype",)),
    (tasks.mcp_task, ("taskid",)),
    (protocols.tool_message, ("type", "iserror", "toolcallid", "structuredcontent")),
    (protocols.own_envelope, ("status",)),
    (protocols.http_response, protocols.HTTP_CODES),
    (protocols.aws_metadata, protocols.AWS_METADATA),
    (protocols.graphql, ("data",)),
    (protocols.validation_problem, ("loc",)),
    (protocols.operation_outcome, ("resourcetype",)),
    (protocols.elicitation, ("action",)),
    (tasks.a2a_task, ("contextid",)),
    (vendors.stripe_payment, ("object",)),
    (vendors.adyen_payment, ("resultcode",)),
    (vendors.elasticsearch_timeout, ("timedout",)),
    (vendors.elasticsearch_task, ("task",)),
    (vendors.salesforce_bulk_job, ("numberrecordsfailed",)),
    (vendors.ses_bulk_email, ("bulkemailentryresults",)),
    (vendors.ec2_return, ("return",)),
    (envelopes.refusal_flag, envelopes.REFUSAL_FLAGS),
    (batches.failure_count, batches.FAILURE_COUNTS),
    (batches.error_list, batches.ERROR_LISTS),
    (envelopes.success_flag, SUCCESS_FLAGS),
    (envelopes.error_field, envelopes.ERROR_FIELDS),
    (envelopes.error_type, ("message",)),
    (envelopes.cancellation_flag, envelopes.CANCELLATION_FLAGS),
    (envelopes.dry_run, ("dryrun",)),
    (protocols.finished_process, protocols.EXIT_CODES),
    (statuses.status_word, STATES),
    (envelopes.waiting_flag, envelopes.WAITING_FLAGS),
    (envelopes.action_flag, envelopes.ACTION_FLAGS),
    (vendors.unacknowledged, ("acknowledged",)),
    (batches.nothing_changed, batches.CHANGE_COUNTS),
    (tasks.google_operation, ("done", "metadata", "operationtype")),
    (tasks.wrapped_task, ("task",)),
    (envelopes.redacted_status, envelopes.STATUS_FIELDS),
    (envelopes.bare_reason, ("reason",)),
    (wrappers.wrapped_result, wrappers.WRAPPER_KEYS),
)
_SHAPE_KEYS: Final = frozenset(key for _, keys in _SHAPES for key in keys)

_MAX_CACHED_KEY_TEXT: Final = 2_000
# A tool returns the same keys every time, so what they imply is worked out once.
_by_keys: BoundedMap[tuple[object, ...], tuple[KeyLayout, list[Shape], bool]] = BoundedMap(512)


@dataclass(slots=True)
class Decoder:
    """Decodes one result. `depth` and `work` count towards the limits, so an instance is not reused."""

    tool: str = ""
    depth: int = 0
    work: int = 0

    def decode(self, value: Any) -> CallResult:
        self.work += _WORK_PER_VALUE
        if self.depth >= _MAX_DEPTH or self.work > _MAX_WORK:
            return reports.UNRECOGNISED
        self.depth += 1
        kind = type(value)
        if kind is str:
            report = self._text(value[: reports.MAX_TEXT].strip())
        elif kind is dict:
            self.work += len(value)
            report = self._mapping(value)
        elif kind is list:
            report = self._items(value)
        elif value is None:
            report = reports.EMPTY
        elif kind is bool:
            report = reports.DONE if value else _FALSE
        elif kind is int or kind is float:
            report = reports.UNRECOGNISED if value < 0 or value in _AMBIGUOUS_NUMBERS else _from_scalar(value)
        elif isinstance(value, CallResult):
            report = value
        else:
            report = self.decode(simplify(value))
        self.depth -= 1
        return report

    def _text(self, text: str) -> CallResult:
        if not text:
            return reports.EMPTY
        self.work += len(text)
        data = parse(text, keep_cut_string=True)
        if data is text:
            return from_text(text, self.decode)
        is_repr = text[0].isalpha() and text.partition("(")[0].endswith(_ERROR_REPRS)
        if is_repr or text.startswith(_REQUESTS_ERRORS):
            return errors.from_text(text)
        return self._mapping(data) if type(data) is dict else self.decode(data)

    def _mapping(self, mapping: dict[Any, Any]) -> CallResult:
        if not mapping:
            return reports.EMPTY
        keys = tuple(islice(mapping, MAX_KEYS))
        layout, shapes, has_only_status = _by_keys.get(keys) or _read_keys(keys)
        fields = ResultFields(mapping, layout, self.decode, self.tool)
        # The usual row of a batch. Skipping the shapes gives the same answer in about a third of the time.
        if has_only_status and type(status := mapping["status"]) is str and status in envelopes.SUCCEEDED:
            return fields.identify(reports.DONE)
        report, decided_by = reports.ASSUMED_DONE, None
        for shape in shapes:
            if answer := shape(fields):
                report, decided_by = answer, shape
                break
        if (is_failure(report) or report is reports.EMPTY) and "resourceid" not in layout.names:
            return report  # an id beside an error is often the error's own
        report = fields.identify(report)
        # A tool message's own id and status are the framework's, and say nothing of the write.
        may_have_evidence = report.assumed and decided_by is not protocols.tool_message
        if may_have_evidence and (report.resource_id or _shows_success(fields)):
            return report._replace(assumed=False)
        return report

    def _items(self, items: list[Any]) -> CallResult:
        if len(items) == 1:
            return self.decode(items[0])
        if len(items) == 2 and (report := self._pair(*items)):
            return report
        decoded = []
        for item in items:
            if self.work > _MAX_WORK:
                decoded.append(reports.UNRECOGNISED)
                break
            # Numbers and words in a list are ids, labels or cells. Only an outright error among them counts.
            if type(item) in (int, float) or (type(item) is str and not item.startswith(("Error:", "ERROR", "{"))):
                self.work += 1
                decoded.append(_from_scalar(item))
            else:
                decoded.append(self.decode(item))
        if items and all(map(_is_block, items[: len(decoded)])):
            return reports.with_evidence_from(_from_blocks(decoded), decoded)
        return combine(decoded)

    def _pair(self, first: object, second: object) -> CallResult | None:
        """Decode `(ok, message)`, `(record, created)`, `(value, error)`, `(status, body)` or `(body, status)`."""
        if type(first) is bool and type(second) is not bool:
            return reports.DONE if first else errors.from_text(describe(second))
        if type(second) is bool and type(first) is not bool:
            return self.decode(first)
        if first is None and isinstance(second, str):
            return self.decode(second)
        for code, body in ((first, second), (second, first)):
            if isinstance(code, int) and 200 <= code <= 599 and isinstance(body, dict | str | bytes):
                return self.decode({"status_code": code, "body": body})
        if type(first) is int and isinstance(second, dict):
            return self.decode({"deleted": first})  # how Django's `delete` answers
        return None


def _from_scalar(value: float | str) -> CallResult:
    """Return `done` for a number or a word, marked as assumed unless the value is a count or an id."""
    is_evidence = is_identifier(value) if isinstance(value, str) else isinstance(value, int) and value > 0
    return reports.DONE if is_evidence else reports.ASSUMED_DONE


def _is_block(item: object) -> bool:
    if isinstance(item, dict):
        return item.get("type") in _BLOCK_TYPES or item.keys() == {"text"}
    return type(item).__name__.endswith("Content")


def _from_blocks(decoded: list[CallResult]) -> CallResult:
    """Combine the content blocks of one answer. A failure outweighs a block such as "Calling the API"."""
    if any(report.resource_id for report in decoded):
        return combine(decoded) if any(map(is_failure, decoded)) else next(r for r in decoded if r.resource_id)
    return next(filter(is_failure, decoded), None) or combine(decoded)


def _shows_success(fields: ResultFields) -> bool:
    return batches.counts_a_change(fields) or statuses.reports_success(fields) or protocols.has_2xx_status(fields)


def _read_keys(keys: tuple[object, ...]) -> tuple[KeyLayout, list[Shape], bool]:
    """The layout of a mapping with these keys, its possible shapes, and whether they all hang on `status` alone."""
    layout = layout_of(keys)
    shapes = [shape for shape, names in _SHAPES if not layout.names.keys().isdisjoint(names)]
    if len(keys) == 1:
        shapes += (tasks.google_operation, wrappers.sole_member)
    has_only_status = [key for name, key in layout.names.items() if name in _SHAPE_KEYS] == ["status"]
    if sum(len(key) if type(key) is str else _MAX_CACHED_KEY_TEXT for key in keys) < _MAX_CACHED_KEY_TEXT:
        _by_keys.put(keys, (layout, shapes, has_only_status))
    return layout, shapes, has_only_status
