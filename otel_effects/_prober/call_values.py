"""The values that a probe's placeholders can name: a call's arguments, what it returned, and kept attributes."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from otel_effects._classify.content import keyed, loaded
from otel_effects._classify.lexicon.verbs import WRITE_VERBS
from otel_effects._classify.lexicon.words import singular, words_after_namespace
from otel_effects._classify.operations.arguments import is_digest
from otel_effects._classify.results import is_redacted, parse_loosely
from otel_effects._classify.results.fields import CONTENTS, TEXTS, layout_of, normalised
from otel_effects._classify.tools import tool_profile
from otel_effects._common.budget import size_of
from otel_effects._config.placeholders import PLACEHOLDER
from otel_effects._instrument.probing.compare import MISSING
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._model.evidence import Call

_MAX_DEPTH = 8
_MAX_LAYERS = 16
_MAX_SENTENCE = 300
_THEN_AN_ID = r"(?: created)?(?: with)?(?: id)?:? #?((?:[a-z]+[-_])*[a-z]*\d[\w-]*)(?=$|[.,;:]?\s|\.$)"
_BASE_BYTES = 400
_MAX_REMEMBERED = 4_000


class _Anything:
    """Stands for a value that was too long to keep, and so is equal to any other."""

    def __eq__(self, other: object) -> bool:
        # An empty value is the exception, or this would pass for an argument that was left out.
        return bool(other)


_ANYTHING = _Anything()


class Scope(NamedTuple):
    """Where a call was made. It matters only to a file whose probes read by attributes in `keep`."""

    trace_id: int | None = None
    kept: Mapping[str, Any] = {}


NO_SCOPE = Scope()


class CallValues:
    def __init__(
        self, call: Call, arguments: Mapping[str, Any] | None = None, result: object = None, *, scope: Scope = NO_SCOPE
    ) -> None:
        """`arguments` and `result` stand in for the call's own."""
        self.scope = scope
        self.tool, self.report = call.tool, call.report
        self.profile = tool_profile(call.tool)
        self.arguments: dict[str, Any] = _usable(arguments or call.arguments or {}, _MAX_DEPTH)
        # The same for two calls of a tool with the same arguments.
        self.call_key = call.tool, hash(json.dumps(self.arguments, sort_keys=True, default=str))
        # Two customers' calls may be alike in that, and write different records.
        self.key = self.call_key, scope.trace_id
        result = call.result if result is None else result
        self.result = parse_loosely(result) if isinstance(result, str) else result
        self._is_tagged = call.why == "tagged"
        self._operation_id = call.operation_id

    def size(self) -> int:
        return _BASE_BYTES + size_of([self.arguments, self.result, self.scope.kept])

    def shortened(self) -> CallValues:
        """A copy to remember. It has no result, and a long value in it is equal to anything."""
        short = copy.copy(self)
        short.result = None
        short.arguments = {
            name: _ANYTHING if size_of([each]) > _MAX_REMEMBERED else each for name, each in self.arguments.items()
        }
        return short

    @property
    def adds(self) -> bool:
        return self.profile.effect == "adds"

    @property
    def new_id(self) -> Any:
        """The id that the call returned, or MISSING."""
        return self.get("result.id")

    def get(self, name: str) -> Any:
        """The value of a placeholder, or MISSING. A path through a list gives a list."""
        root, *path = name.split(".")
        if self.is_kept(name):
            value = _usable(self.scope.kept[name], _MAX_DEPTH)
        elif root in self.arguments and not (root == "result" and path):
            value = _at(self.arguments[root], path)
        elif root == "result":
            value = self._in_result(path)
        elif root == "resource_id":
            value = self._reported_id() if self.new_id is MISSING else self.new_id
        else:
            value = {"revision": self.report.revision, "operation_id": self._operation_id}.get(root)
        return MISSING if value is None else value

    def is_kept(self, name: str) -> bool:
        """Whether the placeholder stands for an attribute. An argument of that name comes first."""
        return name in self.scope.kept and name.partition(".")[0] not in self.arguments

    def need(self, name: str) -> Any:
        if (value := self.get(name)) is MISSING:
            raise BlindError("no_target", f"no value for {name}")
        return value

    def filled(self, template: Any, fixed: Callable[[str], str] = str) -> Any:
        """The template with its placeholders' values. A lone one keeps its type, and `fixed` gets text with none."""
        if isinstance(template, Mapping):
            return {name: self.filled(part, fixed) for name, part in template.items()}
        if isinstance(template, list):
            return [self.filled(part, fixed) for part in template]
        if not isinstance(template, str):
            return template
        if whole := PLACEHOLDER.fullmatch(template):
            return self.need(whole[1])
        text, count = PLACEHOLDER.subn(lambda found: str(self.need(found[1])), template)
        return text if count else fixed(text)

    def answered_records(self) -> Iterator[Mapping[str, Any]]:
        """The result, and what it wraps: `data`, an MCP text block, or for `create_ticket` its `ticket`."""
        wrappers = {*CONTENTS, *TEXTS, noun_of(self.tool)}
        layers = [self.result]
        for _, layer in zip(range(_MAX_LAYERS), layers, strict=False):
            if isinstance(layer := loaded(layer), list) and len(layer) == 1:
                layers.append(layer[0])
            elif isinstance(layer, Mapping):
                yield layer
                layers += [value for name, value in keyed(layer).items() if name in wrappers]

    def _in_result(self, path: list[str]) -> Any:
        if not path:
            return self.result or None
        for record in self.answered_records():
            # A JSON-RPC or tool message has an id of its own.
            is_message = path == ["id"] and layout_of(record).id_key is None
            if (value := _at(record, path)) not in (MISSING, None, "") and not is_message:
                return value
        return self._id_by_other_name() if path == ["id"] else None

    def _id_by_other_name(self) -> Any:
        for record in map(keyed, self.answered_records()):
            if (own := record.get(f"{noun_of(self.tool)}id")) not in (None, ""):
                return own
            headers = record.get("headers")
            location = (keyed(headers) if isinstance(headers, Mapping) else record).get("location")
            # Only its last segment is taken, so that it cannot send the probe elsewhere.
            if isinstance(location, str) and location.startswith(("/", "http://", "https://")):
                return unquote(urlsplit(location).path.rstrip("/").rpartition("/")[2]) or None
        if isinstance(self.result, str):  # "Created event 17"
            named = re.search(rf"(?i)\b{re.escape(noun_of(self.tool))}{_THEN_AN_ID}", self.result[:_MAX_SENTENCE])
            if named and named[1] not in str(self.arguments):
                return named[1]
        return self._reported_id() if self._is_tagged else None

    def _reported_id(self) -> str | None:
        """The id in the tool's report, unless it names what the call added to, as a comment's ticket does."""
        reported = self.report.resource_id
        return None if self.adds and reported in set(map(str, self.arguments.values())) else reported


def noun_of(tool: str) -> str:
    """What the tool writes: `comment` for `add_ticket_comment`, and `issue` for `issues_create`."""
    words = list(words_after_namespace(tool)) or [""]
    return singular(
        words[-2] if len(words) > 1 and words[-1] in WRITE_VERBS and words[0] not in WRITE_VERBS else words[-1]
    )


def _at(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else MISSING
        elif isinstance(value, list):
            value = [found for item in value if (found := _at(item, [step])) is not MISSING]
        elif isinstance(value, Mapping):
            value = value[step] if step in value else keyed(value).get(normalised(step), MISSING)
        else:
            return MISSING
    return value


def _usable(value: Any, depth: int) -> Any:
    """The arguments without the digests and redaction marks that stand in for values, which no record would match."""
    if isinstance(value, Mapping | list | tuple) and not depth:
        return None
    if isinstance(value, Mapping):
        return {str(name): _usable(part, depth - 1) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_usable(part, depth - 1) for part in value]
    return None if isinstance(value, str) and (is_digest(value) or is_redacted(value)) else value
