"""Compares what a write set out to do with one answer: a read's, or the write's own.

An agent's read was not made to be compared, and its answer may be paged, filtered or spelt differently. So whatever is
not plain is `unknown`.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Final, NamedTuple

from otel_effects._classify.content import keyed
from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.lexicon.nouns import concept, concepts_of
from otel_effects._classify.lexicon.words import PLAIN_WORD, name_words, word_set, words_after_namespace
from otel_effects._classify.operations.arguments import kind_of, text_of
from otel_effects._classify.results import decode_result, pages, parse_loosely
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.vocabulary import Status

MAX_RESULT: Final = 8_000
_MAX_VALUE: Final = 200
_MAX_FIELDS: Final = 20
_MAX_VALUES: Final = 400
# A shorter value, such as "open", is in many records.
_DISTINCTIVE_LENGTH: Final = 12

_REMOVING: Final = word_set("delete remove destroy purge detach rm")
_LISTING: Final = word_set("list search find")
# In an answer, `"status": "success"` is the call's and not the record's.
_OF_AN_ENVELOPE: Final = word_set("ok success succeeded")
SAYS_NOT_FOUND: Final = re.compile(r"(?i)\b404\b|not.?found|does(?: not|n't) exist|no such")
_IS_GONE: Final = re.compile(r"delet|remov|archiv|trash|terminat|inactive|cancel")
_IS_DEFERRED: Final = re.compile(r"pending|schedul|queued|progress|previous")


class Sighting(NamedTuple):
    """Whether an answer shows the state that a write intended, and a few words of what it shows."""

    status: Status
    saw: str | None = None


UNCLEAR: Final = Sighting("unknown")


class _Parts(NamedTuple):
    # Outermost first.
    records: list[dict[str, Any]]
    # The values inside lists. A query that an answer echoes is in none.
    listed: set[str]
    is_whole: bool


class Wanted:
    """What a write set out to make true. Values are lower-case text."""

    def __init__(self, write: Call) -> None:
        profile, given = tool_profile(write.act), _plain_arguments(write)
        roles = {name: kind_of(name).role for name in given}
        ids = [text for name, text in given.items() if roles[name] == "id"]
        labels = [text for name, text in given.items() if roles[name] == "label"]
        made = [write.report.resource_id.lower()] if write.report.resource_id else []
        self.verbs, self.removes = profile.act.verbs, not _REMOVING.isdisjoint(profile.act.verbs)
        self.sets = profile.sure_effect == "sets" and not self.removes
        self.creates = not profile.act.families.isdisjoint(("create", "save"))
        # The kinds of thing in the tool's name, of which the last is what it acts on: `add_ticket_comment`.
        self.things = [each for each in map(concept, words_after_namespace(write.act)) if each in profile.act.nouns]
        self.ids = tuple(ids or made or labels)
        self.addressees = tuple(text for name, text in given.items() if name_words(name)[:1] in (("to",), ("email",)))
        changed = {name: text for name, text in given.items() if roles[name] == "field" or (ids and text in labels)}
        self.fields: dict[str, str] = {name.removeprefix("new"): text for name, text in keyed(changed).items()}
        # What would tell its record from the others in a list.
        self.marks = frozenset((*made, *labels, *_distinctive(given, changed, self.things[-1:])))


class Answer:
    """A call's result, which is decoded once however many writes it is compared with."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.asked = (call.looked_up or "").lower()
        # A shell command has no result of its own: the output is that of its whole line.
        is_readable = len(call.result or "") <= MAX_RESULT and not (call.step and "program" in (call.arguments or ()))
        self.text = (call.result or "").lower() if is_readable else ""
        self.is_a_list = not _LISTING.isdisjoint(name_words(call.act))
        self.things = concepts_of(words_after_namespace(call.act))

    @lazy_property
    def report(self) -> CallResult:
        return self.call.report if self.call.report.error or not self.text else decode_result(self.call.result)

    @lazy_property
    def _parts(self) -> _Parts:
        records: list[dict[str, Any]] = []
        listed: set[str] = set()
        waiting = [(parse_loosely(self.call.result or "") if self.text else None, False)]
        for value, is_in_a_list in islice(waiting, _MAX_VALUES):
            if isinstance(value, dict) and value.get("type") == "text" and isinstance(value.get("text"), str):
                waiting.append((parse_loosely(value["text"]), False))  # an MCP block
            elif isinstance(value, dict):
                records.append(keyed(value))
                waiting += [(inner, is_in_a_list) for inner in value.values()]
            elif isinstance(value, list):
                waiting += [(item, True) for item in value[:_MAX_VALUES]]
            elif is_in_a_list and _is_plain(value):
                listed.add(text_of(value).lower())
        is_data = isinstance(waiting[0][0], dict | list) and self.text.rstrip()[-1] in "]}"
        is_one_page = pages.may_have_more(self.text, records)
        return _Parts(records, listed, is_whole=is_data and len(waiting) <= _MAX_VALUES and not is_one_page)

    def lists(self, wanted: Wanted) -> bool:
        """Whether it has an item with a value of the write's. What it was asked for by id is the list's owner."""
        marks = {mark for mark in wanted.marks if mark in self.text}
        owners = {each for each in wanted.ids if each in self.asked and not self.things.issuperset(wanted.things[-1:])}
        return bool(marks) and not (marks - owners).isdisjoint(self._parts.listed)

    def shows(self, wanted: Wanted) -> Sighting:
        is_its_kind = bool(wanted.things) and wanted.things[-1] in self.things
        is_its_record = is_its_kind and self._was_asked_by_id(wanted)
        if self.report.error is not None:
            return self._not_found(wanted, self.report.error) if is_its_record else UNCLEAR
        if not self.text:
            return UNCLEAR
        if is_its_record and (state := self._state_named_for(wanted)):
            return Sighting("done", state)
        if wanted.sets:
            return self.compared_with(wanted, is_its_record=is_its_record) if is_its_kind else UNCLEAR
        if self.lists(wanted) or (is_its_record and (wanted.creates or wanted.removes)):
            return self._presence(wanted)
        return self._absence(wanted) if is_its_kind and self.is_a_list else UNCLEAR

    def _was_asked_by_id(self, wanted: Wanted) -> bool:
        return bool(wanted.ids) and not self.is_a_list and all(has(self.asked, each) for each in wanted.ids)

    def _not_found(self, wanted: Wanted, error: str) -> Sighting:
        is_missing = self.report.status == "not_done" and SAYS_NOT_FOUND.search(error)
        if not (is_missing and (wanted.removes or wanted.creates or wanted.sets)):
            return UNCLEAR
        return Sighting("done" if wanted.removes else "not_done", "not found")

    def _presence(self, wanted: Wanted) -> Sighting:
        if not wanted.removes:
            return Sighting("done", "it is there")
        return UNCLEAR if _IS_GONE.search(self.text) else Sighting("not_done", "still there")

    def _absence(self, wanted: Wanted) -> Sighting:
        is_unmentioned = bool(wanted.marks) and not any(mark in self.text for mark in wanted.marks)
        if not (is_unmentioned and (wanted.creates or wanted.removes)):
            return UNCLEAR
        return (
            Sighting("done" if wanted.removes else "not_done", "not in the list") if self._parts.is_whole else UNCLEAR
        )

    def _state_named_for(self, wanted: Wanted) -> str | None:
        """The record's status if it is the write's verb, as "closed" is for `close_ticket`."""
        states = (str(record.get("status") or record.get("state") or "-") for record in self._parts.records[:2])
        return next((f"status: {state}" for state in states if concept(state.lower()) in wanted.verbs), None)

    def fields_of(self, wanted: Wanted, *, is_its_record: bool) -> dict[str, str]:
        """The write's fields as they are in the record that has its id. If the read `is_its_record`, it need not."""
        records = self._parts.records
        own = [record for record in records if any(text in wanted.ids for text in _texts(record))]
        for record in own or records[: 2 * is_its_record]:
            seen = {name: text_of(record[name]) for name in wanted.fields if _is_plain(record.get(name))}
            if seen := {name: text for name, text in seen.items() if text.lower() not in _OF_AN_ENVELOPE}:
                return seen
        return {}

    def compared_with(self, wanted: Wanted, *, is_its_record: bool) -> Sighting:
        seen = self.fields_of(wanted, is_its_record=is_its_record)
        for name, text in seen.items():
            if _plainly_differ(wanted.fields[name], text.lower()) and not has(self.text, wanted.fields[name]):
                return UNCLEAR if _IS_DEFERRED.search(self.text) else Sighting("not_done", f"{name}: {text}")
        if seen and all(text.lower() == wanted.fields[name] for name, text in seen.items()):
            return Sighting("done", ", ".join(f"{name}: {text}" for name, text in seen.items()))
        return UNCLEAR


def has(text: str, value: str) -> bool:
    """Whether the value is in the text, and not only as part of a longer word or number."""
    at = text.find(value)
    for _ in range(_MAX_VALUES):
        if at < 0 or not (text[max(at - 1, 0) : at].isalnum() or text[at + len(value) :][:1].isalnum()):
            return at >= 0
        at = text.find(value, at + 1)
    return False


def _plain_arguments(write: Call) -> dict[str, str]:
    # `@effect` records only digests, unless a framework's span has the call too.
    given = {} if write.why == "tagged" and write.result is None else dict(write.arguments or {})
    for value in list(given.values())[:_MAX_FIELDS]:
        if isinstance(value, dict):
            given = dict(islice(value.items(), _MAX_FIELDS)) | given
    plain = islice((item for item in given.items() if _is_plain(item[1])), _MAX_FIELDS)
    return {str(name): text for name, value in plain if 0 < len(text := text_of(value).lower()) <= _MAX_VALUE}


def _distinctive(given: Mapping[str, str], changed: Mapping[str, str], thing: list[str]) -> list[str]:
    """The values of the arguments that are named for the thing that is written, and the long values of its fields."""
    own = [text for name, text in given.items() if not concepts_of(name_words(name)).isdisjoint(thing)]
    return own + [text for text in changed.values() if len(text) >= _DISTINCTIVE_LENGTH]


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float)


def _texts(record: Mapping[str, Any]) -> Iterator[str]:
    return (text_of(value).lower() for value in record.values() if _is_plain(value))


def _plainly_differ(wanted: str, seen: str) -> bool:
    """Whether two values have one form, and neither can be the other respelt, cut short or in another unit."""
    one, other = ("".join(PLAIN_WORD.findall(text)) for text in (wanted, seen))
    if not one or not other or _form(wanted) != _form(seen):
        return False
    if one.isdigit():
        return one.strip("0") != other.strip("0")
    if one.isalpha():
        # "US" may be "United States", and "canceled" is "cancelled".
        is_a_code = (len(one) <= 3) != (len(other) <= 3) and one[0] == other[0]
        return not is_a_code and one[:4] not in other and other[:4] not in one
    return one not in other and other not in one


def _form(value: str) -> tuple[bool, ...]:
    return any(map(str.isdigit, value)), any(map(str.isalpha, value)), "@" in value, ":" in value, value[4:5] == "-"
