"""Pairs each tool of an MCP server that writes with one that reads the same record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_effects._classify.lexicon.verbs import LOOKING, READ_VERBS
from otel_effects._classify.lexicon.words import name_words, singular, words_after_namespace
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results.fields import normalised
from otel_effects._classify.tools import tool_profile
from otel_effects._commands.init import drafts
from otel_effects._commands.init.drafts import Draft, Expectation, Probe
from otel_effects._commands.init.shapes import Shape
from otel_effects._prober.call_values import noun_of
from otel_effects._prober.mcp_server import McpTool

_NO_READ = "No tool that only reads can fetch its record with the values that it has."
_NO_SEARCH = "No tool lists these records, so a create that answers with no id cannot be checked."
# After `cancel` or `archive`, the record is usually still there.
DELETING = ("delete", "remove", "destroy")


class _Tool(NamedTuple):
    name: str
    takes: Shape
    gives: Shape
    is_deprecated: bool

    @property
    def nouns(self) -> set[str]:
        return nouns_of(self.name)


class _Pair(NamedTuple):
    read: _Tool
    arguments: dict[str, str]
    # The write's arguments that are not used to find the record.
    others: list[str]


def nouns_of(tool: str) -> set[str]:
    """The words of a name after its verb."""
    words = words_after_namespace(tool)
    verbs = tool_profile(tool).act.verbs | LOOKING | READ_VERBS
    return {singular(word) for at, word in enumerate(words) if word not in verbs or (at and words[0] in verbs)}


def drafts_of(listed: Sequence[McpTool], server: Probe) -> Iterator[Draft]:
    """`server` has the keys under `mcp` that say how to reach it."""
    reads = [_described(each) for each in listed if each.only_reads and not tool_profile(each.name).is_open_ended]
    for write in (_described(each) for each in listed if not each.only_reads):
        found = [(pair, _expectation(write, pair)) for pair in _pairs(write, reads)]
        if not found:
            stub = {"mcp": server | {"tool": "READ_TOOL", "arguments": {"id": "{id}"}}}
            yield Draft(write.name, "MCP", stub, _NO_READ, True)
            continue
        pair, (keys, note, is_stub) = min(found, key=lambda each: (each[1].is_stub, *_distance(write, each[0])))
        call, paging = _call(pair)
        probe = {"mcp": server | call, **paging, **keys}
        if _is_by_result(pair):
            searches = [each for each, _ in found if not _is_by_result(each) and _lists(write, each.read)]
            if searches:
                search, paging = _call(searches[0])
                probe["search"] = search | paging
            else:
                note = f"{note} {_NO_SEARCH}".strip()
        yield Draft(write.name, "MCP", probe, note, is_stub)


def _described(tool: McpTool) -> _Tool:
    gives = Shape(tool.output_schema)
    # The SDKs wrap so whatever is not an object.
    gives = gives.fields["result"] if list(gives.fields) == ["result"] else gives
    return _Tool(tool.name, Shape(tool.input_schema), gives, "deprecated" in (tool.description or "").lower())


def _call(pair: _Pair) -> tuple[Probe, Probe]:
    """The read's tool and arguments, and its `page_size` if it has pages."""
    page = drafts.page_of(pair.read.takes.fields)
    arguments = pair.arguments | ({page.parameter: page.asked} if page else {})
    call = {"tool": pair.read.name, **({"arguments": arguments} if arguments else {})}
    return call, {"page_size": page.size} if page else {}


def _is_by_result(pair: _Pair) -> bool:
    return any(value.startswith("{result.") for value in pair.arguments.values())


def _distance(write: _Tool, pair: _Pair) -> tuple[int, ...]:
    """Sorts first the read of just this record, and then the one whose name is nearest."""
    read = pair.read
    return not pair.arguments, _lists(write, read), read.is_deprecated, len(read.nouns ^ write.nouns)


def _lists(write: _Tool, read: _Tool) -> bool:
    last = words_after_namespace(read.name)[-1:]
    return read.gives.is_list or bool(_list_of(write, read)) or any(singular(word) != word for word in last)


def _list_of(write: _Tool, read: _Tool) -> str | None:
    """The field of the read's answer that lists what the write is named for."""
    lists = (name for name, shape in read.gives.fields.items() if shape.is_list)
    return next((name for name in lists if singular(normalised(name)) == noun_of(write.name)), None)


def _adds(write: _Tool) -> bool:
    return tool_profile(write.name).effect == "adds"


def _pairs(write: _Tool, reads: Sequence[_Tool]) -> Iterator[_Pair]:
    for read in reads:
        # A comment is not its ticket, though both may have a `body`.
        is_alike = noun_of(write.name) in read.nouns if _adds(write) else not read.nouns.isdisjoint(write.nouns)
        if not (is_alike or _list_of(write, read) or _is_parent(write, read)):
            continue
        wanted = read.takes.required
        wanted += [name for name in read.takes.fields if name in write.takes.required and kind_of(name).role == "id"]
        arguments = {name: _value_for(name, write, read) for name in dict.fromkeys(wanted)}
        if all(arguments.values()):
            others = [name for name in write.takes.fields if name not in arguments.values()]
            yield _Pair(read, {name: f"{{{value}}}" for name, value in arguments.items()}, others)


def _is_parent(write: _Tool, read: _Tool) -> bool:
    """Whether the read fetches what the write adds to, as `get_event` does for `add_attendee(event_id)`."""
    wanted = read.takes.required
    return (
        _adds(write)
        and bool(wanted)
        and all(n in write.takes.fields and name_words(n)[0] in read.nouns for n in wanted)
    )


def _value_for(parameter: str, write: _Tool, read: _Tool) -> str | None:
    """The placeholder that gives one of the read's arguments."""
    is_list, last = read.takes.fields[parameter].is_list, name_words(parameter)[-1:]
    given = {name: shape for name, shape in write.takes.fields.items() if shape.is_list == is_list}
    if same := next((name for name in given if normalised(name) == normalised(parameter)), None):
        return same
    if is_list:
        for name, shape in given.items():
            if singular(parameter) in shape.item.fields:
                return f"{name}.{singular(parameter)}"
    if _adds(write):
        return None if is_list else _new_key(parameter, write)
    alike = [name for name in given if name_words(name)[-1:] == last and _is_key_of(name, write.nouns)]
    return alike[0] if len(alike) == 1 and _is_key_of(parameter, write.nouns) else None


def _new_key(parameter: str, write: _Tool) -> str | None:
    """The placeholder for the key that a create returns, if the read's parameter takes that."""
    last = name_words(parameter)[-1:]
    key = next((name for name in write.gives.fields if name in (parameter, *last)), None)
    key = key or ("".join(last) if not write.gives.fields and last in (("id",), ("number",)) else None)
    return f"result.{key}" if key and _is_key_of(parameter, {noun_of(write.name)}) else None


def _is_key_of(argument: str, nouns: set[str]) -> bool:
    return set(map(singular, name_words(argument)[:-1])) <= nouns


def _expectation(write: _Tool, pair: _Pair) -> Expectation:
    read, field = pair.read, _list_of(write, pair.read)
    if field and field in pair.others and _fits(write.takes.fields[field], read.gives.fields[field]):
        return Expectation({}, drafts.compares([field]))  # the write is given a list of the records themselves
    if expectation := _of_removal(write, pair, field) or _of_addition(write, pair, field):
        return expectation
    if "content" in pair.others and list(read.gives.fields) == ["content"]:
        return Expectation({"expect": {"content": "{content}"}}, "Compares the content exactly.")
    if _lists(write, read) and (expectation := _of_listed(write, pair, field)):
        return expectation
    return drafts.expect_of_change(write.name, name_words(write.name)[:1], pair.others, read.gives)


def _reads_whole_record(write: _Tool, read: _Tool) -> bool:
    return noun_of(write.name) in read.nouns and not _lists(write, read)


def _of_removal(write: _Tool, pair: _Pair, field: str | None) -> Expectation | None:
    read, profile = pair.read, tool_profile(write.name)
    if not (profile.undoes and pair.arguments):
        return None
    if field and read.takes.fields[next(iter(pair.arguments))].is_list:
        return Expectation({"select": field, "expect": "absent"}, "")
    deletes = _reads_whole_record(write, read) and not profile.act.verbs.isdisjoint(DELETING)
    return drafts.expect_of_delete(write.name, read.gives) if deletes else None


def _of_addition(write: _Tool, pair: _Pair, field: str | None) -> Expectation | None:
    read = pair.read
    if not _adds(write):
        return None
    if _is_by_result(pair):
        return Expectation({}, drafts.compares(drafts.shared_fields(pair.others, read.gives).values()))
    if _reads_whole_record(write, read) and pair.arguments and not pair.others:
        return Expectation({"expect": "exists"}, "It can tell only that the record is there.")
    if field or noun_of(write.name) in read.nouns:
        return None
    guess = {f"{noun_of(write.name)}s": {"contains": f"{{{next(iter(pair.others), 'VALUE')}}}"}}
    return Expectation({"expect": guess}, "Nothing says which field of the record it adds to.", True)


def _of_listed(write: _Tool, pair: _Pair, field: str | None) -> Expectation | None:
    """For a read that gives a list. None if the write changes the record that holds the list."""
    gives = pair.read.gives
    item = (gives.fields[field] if field else gives).item
    shared = drafts.shared_fields(pair.others, item)
    if _adds(write) and (shared or not item.fields):
        return Expectation({"select": field} if field else {}, drafts.compares(shared.values()))
    if field and pair.arguments and drafts.shared_fields(pair.others, gives):
        return None
    return Expectation({"expect": {"FIELD": "VALUE"}}, "The only read lists many records, or other ones.", True)


def _fits(given: Shape, listed: Shape) -> bool:
    return given.is_list and given.item.fields.keys() <= listed.item.fields.keys()
