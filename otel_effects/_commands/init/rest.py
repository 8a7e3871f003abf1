"""Pairs each HTTP endpoint that writes with one that reads the same record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote

from otel_effects._classify.lexicon.words import name_words, singular
from otel_effects._classify.results.fields import CONTENTS, normalised
from otel_effects._classify.tools import tool_profile
from otel_effects._commands.init import drafts
from otel_effects._commands.init.drafts import Draft, Expectation, Probe
from otel_effects._commands.init.endpoints import PARAMETER, Endpoint, route_of
from otel_effects._commands.init.shapes import Shape
from otel_effects._prober.expectations import is_compared

_NO_READ = "No GET returns the record that it writes."
_NO_SEARCH = "No GET lists these records, so a create that answers with no id cannot be checked."


def drafts_of(endpoints: Sequence[Endpoint]) -> Iterator[Draft]:
    reads = _Reads(endpoints)
    for write in endpoints:
        if write.method != "GET" and not (write.method == "POST" and tool_profile(write.tool).purpose == "read"):
            pair = _delete if write.method == "DELETE" else _create if reads.is_collection(write) else _change
            stub = Draft(write.tool, write.origin, {"http": "${BASE_URL}/PATH/{id}"}, _NO_READ, True)
            yield pair(write, reads) or stub


class _Reads:
    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._by_route = {each.route: each for each in endpoints if each.method == "GET" and each.answer is not None}

    def record(self, path: str) -> Endpoint | None:
        read = self._by_route.get(route_of(path))
        return read if read and _items_of(read) is None and not read.required_query else None

    def listing(self, path: str) -> Endpoint | None:
        read = self._by_route.get(route_of(path))
        # An answer that is not described is taken for a list if the path is a plural.
        is_list = read and (_items_of(read) or (not _record_of(read)[1].fields and _is_plural(_last(path))))
        return read if is_list else None

    def item(self, write: Endpoint) -> Endpoint | None:
        """The read of one record of a collection. For `/issues/{id}/comments` it may be outside the issue."""
        segments = write.path.rstrip("/").split("/")
        if read := self.record("/".join([*segments, "{id}"])):
            return read
        made = _record_of(write)[1].fields.keys()
        for start in (segments[:-2], segments[:-3]) if len(segments) > 3 and "{" in segments[-2] else ():
            read = self.record("/".join([*start, segments[-1], "{id}"]))
            # It may be another kind of comment.
            if read and made <= (_record_of(read)[1].fields.keys() or made):
                return read
        return None

    def is_collection(self, write: Endpoint) -> bool:
        if write.method != "POST" or "{" in _last(write.path):
            return False
        return bool(self.item(write) or self.listing(write.path))


def _change(write: Endpoint, reads: _Reads) -> Draft | None:
    arguments = _arguments(write)
    if read := reads.record(write.path):
        expectation = drafts.expect_of_change(write.tool, name_words(write.tool)[:1], arguments, _record_of(read)[1])
        return _draft(write, read, _lookup(read, write.parameters), expectation)
    read = reads.item(write) if write.method != "POST" else None
    if read and (key := _key_among(_sent(write), read.parameters[-1])):  # `PUT /pet`, with the id in its body
        others = [name for name in arguments if name != key]
        expectation = drafts.expect_of_change(write.tool, (), others, _record_of(read)[1])
        return _draft(write, read, _lookup(read, [*write.parameters, key]), expectation)
    return _part_of_parent(write, reads)


def _part_of_parent(write: Endpoint, reads: _Reads) -> Draft | None:
    """For an action on a record, such as `/tickets/{id}/close`, or a part of it, such as `/tickets/{id}/tags/{tag}`."""
    path, member = write.path.rstrip("/"), None
    if named := PARAMETER.fullmatch(_last(path)):
        path, member = path.rpartition("/")[0], named[1]
    parent, _, part = path.rpartition(":" if "}:" in _last(path) else "/")
    if member and write.method == "PATCH":
        return None
    if member and (read := reads.listing(path)) and not read.required_query:
        expect = {_condition(write): _item_named(member, _item_of(read))}
        return _draft(write, read, _listing(write, read, ()) | _list_key(read), Expectation({"expect": expect}, ""))
    read = reads.record(parent)
    expectation = _expect_of_part(write, read, part, member) if read else None
    return _draft(write, read, _lookup(read, write.parameters), expectation) if read and expectation else None


def _expect_of_part(write: Endpoint, read: Endpoint, part: str, member: str | None) -> Expectation | None:
    """What the parent should show. `part` is the segment after its path, and `member` any parameter after that."""
    (select, record), arguments, is_delete = _record_of(read), _arguments(write), write.method == "DELETE"
    alike = [name for name in record.fields if singular(normalised(name)) == singular(normalised(part))]
    if field := min(alike, key=lambda name: normalised(name) != normalised(part), default=None):
        shape = record.fields[field]
        is_value = normalised(field) == normalised(part) and shape.is_plain and not member
        if shape.is_list and (value := _member(member, arguments, write, shape)):
            return Expectation({"expect": {field: {_condition(write): value}}}, "")
        if is_value and is_delete and not arguments:
            return Expectation({"expect": {field: None}}, "")
        if is_value and not is_delete and len(arguments) == 1 and not _adds(write):
            return Expectation({"expect": {field: f"{{{next(iter(arguments))}}}"}}, "")
        if write.method in ("PUT", "PATCH") and (shared := drafts.shared_fields(arguments, shape)):
            return Expectation({"select": f"{select}.{field}" if select else field}, drafts.compares(shared.values()))
    if member or _adds(write) or _is_plural(part):
        return None  # what it writes is another record, whose fields may have the same names as the parent's
    verbs = name_words(write.tool)[:1] if is_delete else name_words(part)
    return drafts.expect_of_change(write.tool, verbs, arguments, record)


def _condition(write: Endpoint) -> str:
    return "lacks" if write.method == "DELETE" else "contains"


def _member(member: str | None, arguments: Mapping[str, Shape], write: Endpoint, listed: Shape) -> object:
    """What a write puts into a record's list, or takes out of it."""
    if member:
        return _item_named(member, listed.item)
    shared = drafts.shared_fields(_required(write), listed.item)
    if shared:
        return {field: f"{{{argument}}}" for argument, field in shared.items()}
    return f"{{{next(iter(arguments))}}}" if len(arguments) == 1 else None


def _item_named(parameter: str, item: Shape) -> object:
    key = _key_among(item.fields, parameter)
    return {key: f"{{{parameter}}}"} if key else f"{{{parameter}}}"


def _delete(write: Endpoint, reads: _Reads) -> Draft | None:
    read = reads.record(write.path)
    if read is None or "{" not in _last(write.path):
        return _part_of_parent(write, reads)
    expectation = drafts.expect_of_delete(write.tool, _record_of(read)[1])
    return _draft(write, read, _lookup(read, write.parameters), expectation)


def _create(write: Endpoint, reads: _Reads) -> Draft | None:
    read, listing = reads.item(write), reads.listing(write.path)
    search = _search(write, listing) if listing else None
    if read and (key := _key_of_new(write, read)):
        return _create_by_key(write, read, key, search)
    if listing and search:
        return _draft(write, listing, search | _list_key(listing), Expectation({}, _compares(write, _item_of(listing))))
    draft = _part_of_parent(write, reads)
    if read and not draft:
        why = f"Nothing says what {read.origin} takes. If it is the id that the call returns, this fits."
        return _create_by_key(write, read, "result.id", None)._replace(note=why, is_stub=True)
    return draft


def _search(write: Endpoint, listing: Endpoint) -> Probe | None:
    """A read of the list, if every call has what it takes, and its records may have something to compare."""
    item = _item_of(listing)
    can_compare = drafts.shared_fields(_arguments(write), item) or not item.fields
    can_ask = set(listing.required_query) <= set(_required(write))
    return _listing(write, listing, _required(write)) if can_ask and can_compare else None


def _create_by_key(write: Endpoint, read: Endpoint, key: str, search: Probe | None) -> Draft:
    parents, note = write.parameters[: len(read.parameters) - 1], _compares(write, _record_of(read)[1])
    keys: Probe = {}
    if key.startswith("result."):
        if not search and (given := _key_among(_required(write), read.parameters[-1])):
            search = _lookup(read, [*parents, given])
        if search:
            keys["search"] = search if len(search) > 1 else search["http"]
        else:
            note = f"{note} {_NO_SEARCH}".strip()
    return _draft(write, read, _lookup(read, [*parents, key]), Expectation(keys, note))


def _compares(write: Endpoint, record: Shape) -> str:
    return drafts.compares(drafts.shared_fields(_arguments(write), record).values())


def _key_of_new(write: Endpoint, read: Endpoint) -> str | None:
    """The placeholder for the id of a record that a create makes."""
    parameter = read.parameters[-1]
    if linked := write.links.get((read.path, parameter)):
        return f"result.{linked}"
    is_id = name_words(parameter)[-1:] == ("id",) or parameter == singular(_last(write.path))
    key = _key_among(_record_of(write)[1].fields, parameter)
    given = _key_among(_arguments(write), parameter)
    # The caller chooses some keys, such as a user's name. The answer is believed first, as a service may respell one.
    if given and not key and (given in _required(write) or not is_id):
        return given
    if key:
        return f"result.{key}"
    # Where nothing is described, this takes the id in the answer or in its `Location`.
    return "result.id" if is_id else None


def _key_among(names: Iterable[str], parameter: str) -> str | None:
    """The field that a path's parameter stands for: `number` for `{issue_number}`."""
    known = {normalised(name): name for name in names}
    return known.get(normalised(parameter)) or known.get("".join(name_words(parameter)[-1:]))


def _listing(write: Endpoint, read: Endpoint, arguments: Iterable[str]) -> Probe:
    """A read of a list, filtered by the arguments that are always given."""
    given = _arguments(write)
    filters = [name for name in arguments if all(name in each and each[name].is_plain for each in (given, read.query))]
    pairs, keys = [f"{quote(name)}={{{name}}}" for name in filters], {}
    if page := drafts.page_of(read.query):
        pairs.append(f"{quote(page.parameter)}={page.asked}")
        keys = {"page_size": page.size}
    return {"http": _url(read, write.parameters, pairs), **keys}


def _url(read: Endpoint, placeholders: Iterable[str], pairs: Sequence[str] = ()) -> str:
    names = iter(placeholders)
    # The document's own `$` must not start a variable.
    path = PARAMETER.sub(lambda found: f"{{{next(names, found[1])}}}", read.path.replace("$", "%24"))
    query = "&".join([*pairs, *read.query_keys])
    return f"{read.base}{path}{query and '?'}{query}"


def _lookup(read: Endpoint, placeholders: Iterable[str]) -> Probe:
    select = _record_of(read)[0]
    return {"http": _url(read, placeholders), **({"select": select} if select else {})}


def _list_key(read: Endpoint) -> Probe:
    page = _items_of(read)
    return {"select": page[0]} if page and page[0] else {}


def _draft(write: Endpoint, read: Endpoint, request: Probe, expectation: Expectation) -> Draft:
    probe = request | expectation.keys
    # A caller may send back a field that the service sets, such as the time of the last change.
    unwritten = [name for name, each in _sent(write).items() if each.is_read_only and is_compared(name)]
    if unwritten and "expect" not in probe:
        probe["ignore"] = unwritten
    if read.headers:
        probe["headers"] = dict(read.headers)
    if not expectation.is_stub and (obstacle := read.obstacle or write.obstacle):
        return Draft(write.tool, write.origin, probe, obstacle, True)
    return Draft(write.tool, write.origin, probe, expectation.note, expectation.is_stub)


def _sent(write: Endpoint) -> dict[str, Shape]:
    return {**write.query, **_unwrapped(write, write.body)[1].fields}


def _arguments(write: Endpoint) -> dict[str, Shape]:
    return {name: each for name, each in _sent(write).items() if not each.is_read_only}


def _required(write: Endpoint) -> list[str]:
    return [*write.required_query, *write.body.required]


def _record_of(endpoint: Endpoint) -> tuple[str | None, Shape]:
    return _unwrapped(endpoint, endpoint.answer or Shape())


def _unwrapped(endpoint: Endpoint, shape: Shape) -> tuple[str | None, Shape]:
    """The record inside `{"data": ...}` or `{"ticket": ...}`, with that key."""
    nouns = {singular(normalised(segment)) for segment in endpoint.path.split("/")}
    inner = [name for name, each in shape.fields.items() if each.fields and normalised(name) in {*nouns, *CONTENTS}]
    is_wrapper = len(inner) == 1 and len(shape.fields) <= 4 and "id" not in shape.fields
    return (inner[0], shape.fields[inner[0]]) if is_wrapper else (None, shape)


def _items_of(read: Endpoint) -> tuple[str | None, Shape] | None:
    """The records in an answer that is a list or a page of one, with the key of that list."""
    answer = read.answer or Shape()
    if answer.is_list:
        return None, answer.item
    lists = [name for name, each in answer.fields.items() if each.is_list and name not in ("links", "errors")]
    named = [
        name for name in lists if normalised(name) in (*CONTENTS, "items", "records", normalised(_last(read.path)))
    ]
    is_page = named and "id" not in answer.fields and "{" not in _last(read.path)
    return (named[0], answer.fields[named[0]].item) if is_page else None


def _item_of(listing: Endpoint) -> Shape:
    page = _items_of(listing)
    return page[1] if page else Shape()


def _adds(write: Endpoint) -> bool:
    return tool_profile(write.tool).effect == "adds"


def _last(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _is_plural(word: str) -> bool:
    return singular(word) != word
