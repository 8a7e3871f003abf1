"""A drafted probe, and what a tool's name says that its record should show."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from otel_effects._classify.lexicon.verbs import past_forms
from otel_effects._classify.lexicon.words import name_words, word_set
from otel_effects._classify.results.fields import normalised
from otel_effects._classify.results.pages import PAGE_SIZES
from otel_effects._classify.tools import tool_profile
from otel_effects._commands.init.shapes import Shape
from otel_effects._prober.expectations import field_names, is_compared

Probe = dict[str, Any]

_SMALL_PAGE, _USUAL_PAGE, _MAX_PAGE = 10, 100, 500
_DELETED_FLAGS = word_set("deleted isdeleted deletedat deletedon removed trashed")
# These change a number by their argument, so the record does not show the argument itself.
_RELATIVE_VERBS = word_set("adjust increment decrement increase decrease append extend")


class Draft(NamedTuple):
    tool: str
    # Where it comes from, such as `PATCH /tickets/{id}`.
    origin: str
    # For a stub, as much of a probe as is known.
    probe: Probe
    note: str
    is_stub: bool = False


class Expectation(NamedTuple):
    """`keys` are a probe's `expect` and `select`. `note` says what is compared, or for a stub why nothing is."""

    keys: Probe
    note: str
    is_stub: bool = False


class Page(NamedTuple):
    """How to ask a list for a long page, and how many records it is sure to give if it has them."""

    parameter: str
    asked: int
    size: int


def page_of(parameters: Mapping[str, Shape]) -> Page | None:
    name = next((name for name in parameters if normalised(name) in PAGE_SIZES), None)
    if name is None:
        return None
    most = parameters[name].greatest_count
    asked = min(most or _USUAL_PAGE, _MAX_PAGE)
    # A service that states no maximum may have one.
    return Page(name, asked, asked if most else min(parameters[name].default_count or _SMALL_PAGE, asked))


def expect_of_change(tool: str, verbs: Iterable[str], arguments: Collection[str], record: Shape) -> Expectation:
    """What an existing record should show after a write. `arguments` leave out those that identify it."""
    verbs = list(verbs)
    shared = shared_fields(arguments, record)
    if state := _state_set_by(verbs, record):
        expect = state | {field: f"{{{argument}}}" for argument, field in shared.items() if field not in state}
        return Expectation({"expect": expect}, f"Compares {', '.join(expect)}; the name suggests the value.")
    if not _RELATIVE_VERBS.isdisjoint(verbs):
        return _cannot_tell("It changes a value by an amount, which a read after the write cannot check alone.")
    if tool_profile(tool).takes_away:
        shared = {name: field for name, field in shared.items() if record.fields[field].is_list}
    if shared:
        return Expectation({}, compares(shared.values()))
    if arguments and not record.fields and not tool_profile(tool).takes_away:
        return Expectation({}, "The record's fields are not described: try this probe to see what it compares.")
    return _cannot_tell("No argument is a field of the record, so say in expect what should change.")


def expect_of_delete(tool: str, record: Shape) -> Expectation:
    if state := _state_set_by(name_words(tool), record):
        return Expectation({"expect": state}, f"Compares {', '.join(state)}, since the record may stay.")
    if flags := [name for name in record.fields if normalised(name) in _DELETED_FLAGS]:
        return Expectation({"expect": "absent"}, f"The record has {flags[0]}, so it may stay after a delete.", True)
    if not tool_profile(tool).takes_away:
        return Expectation({"expect": "absent"}, "Its name does not say that the record goes.", True)
    return Expectation({"expect": "absent"}, "")


def shared_fields(arguments: Iterable[str], record: Shape) -> dict[str, str]:
    """Map each argument that the default expectation would compare to the record's field."""
    names = field_names(record.fields, lambda name: record.fields[name].is_list)
    return {name: names[normalised(name)] for name in arguments if normalised(name) in names and is_compared(name)}


def compares(fields: Iterable[str]) -> str:
    listed = list(dict.fromkeys(fields))
    return f"Compares {', '.join(listed[:8])}{' and more' if listed[8:] else ''}." if listed else ""


def is_critical(tool: str) -> bool:
    """Whether the name is that of a payment, a message that cannot be called back, or a change of access."""
    act = tool_profile(tool).act
    sends = "send" in act.families and not act.nouns.isdisjoint(("email", "message"))
    return sends or "pay" in act.families or not act.nouns.isdisjoint(("permission", "password"))


def _cannot_tell(why: str) -> Expectation:
    return Expectation({"expect": {"FIELD": "VALUE"}}, why, True)


def _state_set_by(verbs: Iterable[str], record: Shape) -> dict[str, Any]:
    """`close` sets the status that can be "closed", and `archive` the flag `archived`. `reopen` sets "open"."""
    for verb in verbs:
        done = set(past_forms(verb))
        states = done | {verb.removeprefix("re")} if verb.endswith("open") else done
        undone = set(past_forms(verb[2:])) if verb.startswith("un") and verb[2:] else set()
        found: list[dict[str, Any]] = []
        for name, shape in record.fields.items():
            values = {value for value in shape.choices if isinstance(value, str) and value.lower() in states}
            found += [{name: value} for value in values]
            if shape.is_flag and (flag := normalised(name).removeprefix("is")) in done | undone:
                found.append({name: flag in done})
        if len(found) == 1:
            return found[0]
    return {}
