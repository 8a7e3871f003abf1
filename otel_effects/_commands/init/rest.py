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
        verbs = name_words(write.tool)[:1]
        return _draft(
            write,
            read,
            _url(read, write.parameters),
            drafts.expect_of_change(write.tool, verbs, arguments, _record_of(read)[1]),
        )
    read = reads.item(write) if write.method != "POST" else None
    if read and (key := _key_among(arguments, read.parameters[-1])):  # `PUT /pet`, with the id in its body
        others = [name for name in arguments if name != key]
        expectation = drafts.expect_of_change(write.tool, (), others, _record_of(read)[1])
        return _draft(write, read, _url(read, [*write.parameters, key]), expectation)
    return _part_of_parent(write, reads)


def _part_of_parent(write: Endpoint, reads: _Reads) -> Draft | None:
    """For an action on a record, such as `/tickets/{id}/close`, or a part of it, such as `/tickets/{id}/tags/{tag}`."""
    path, member = write.path.rstrip("/"), None
    if named := PARAMETER.fullmatch(_last(path)):
        path, member = path.rpartition("/")[0], named[1]
    parent, _, part = path.rpartition(":" if "}:" in _last(path) else "/")
    word = "lacks" if write.method == "DELETE" else "contains"
    if member and write.method == "PATCH":
        return None
    if member and (read := reads.listing(path)) and not read.required_query:
        return _member_of_list(write, read, word, member)
    if not (read := reads.record(parent)):
        return None
    record, arguments = _record_of(read)[1], _arguments(write)
    alike = [name for name in record.fields if singular(normalised(name)) == singular(normalised(part))]
    field = min(alike, key=lambda name: normalised(name) != normalised(part), default=None)
    is_value = field is not None and normalised(field) == normalised(part) and record.fields[field].is_plain
    if field and record.fields[field].is_list and (value := _member(member, arguments, write, record.fields[field])):
        expectation = Expectation({"expect": {field: {word: value}}}, "")
    elif is_value and write.method == "DELETE" and not (member or arguments):
        expectation = Expectation({"expect": {field: None}}, "")
    elif is_value and write.method != "DELETE" and len(arguments) == 1 and not (member or _adds(write)):
        expectation = Expectation({"expect": {field: f"{{{next(iter(arguments))}}}"}}, "")
    elif (
        field and write.method in ("PUT", "PATCH") and (shared := drafts.shared_fields(arguments, record.fields[field]))
    ):
        select = ".".join(filter(None, (_record_of(read)[0], field)))
        expectation = Expectation({"select": select}, drafts.compares(shared.values()))
    elif member or _adds(write) or _is_plural(part):
        return None  # what it writes is another record, whose fields may have the same names as the parent's
    else:
        verbs = name_words(write.tool)[:1] if write.method == "DELETE" else name_words(part)
        expectation = drafts.expect_of_change(write.tool, verbs, arguments, record)
    return _draft(write, read, _url(read, write.parameters[: len(read.parameters)]), expectation)


def _member_of_list(write: Endpoint, read: Endpoint, word: str, member: str) -> Draft:
    select, item = _items_of(read) or (None, Shape())
    expect = {word: _item_named(member, item)}
    probe = _listing(write, read, ()) | ({"select": select} if select else {}) | {"expect": expect}
    return Draft(write.tool, write.origin, probe | _headers(read), "")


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
    return _draft(write, read, _url(read, write.parameters), drafts.expect_of_delete(write.tool, _record_of(read)[1]))


def _create(write: Endpoint, reads: _Reads) -> Draft | None:
    read, listing = reads.item(write), reads.listing(write.path)
    item = (_items_of(listing) or (None, Shape()))[1] if listing else Shape()
    shared = drafts.shared_fields(_arguments(write), item)
    search = None
    if listing and set(listing.required_query) <= set(_required(write)) and (shared or not item.fields):
        search = _listing(write, listing, _required(write))
    key = _key_of_new(write, read.parameters[-1]) if read else None
    if read is None or key is None:
        if listing is None or search is None:
            return _part_of_parent(write, reads)
        select = (_items_of(listing) or (None,))[0]
        probe = search | ({"select": select} if select else {}) | _headers(listing)
        return Draft(write.tool, write.origin, probe, drafts.compares(shared.values()))
    note = drafts.compares(drafts.shared_fields(_arguments(write), _record_of(read)[1]).values())
    keys: Probe = {}
    if key.startswith("result."):
        given = _key_among(_required(write), read.parameters[-1])
        if given and not search:
            search = {"http": _url(read, [*write.parameters[: len(read.parameters) - 1], given])}
            search |= {"select": select} if (select := _record_of(read)[0]) else {}
        keys = {"search": search if len(search) > 1 else search["http"]} if search else {}
        note = note if search else f"{note} {_NO_SEARCH}".strip()
    url = _url(read, [*write.parameters[: len(read.parameters) - 1], key])
    return _draft(write, read, url, Expectation(keys, note))


def _key_of_new(write: Endpoint, parameter: str) -> str | None:
    """The placeholder for the id of a record that a create makes."""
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
    filters = [name for name in arguments if name in read.query and given[name].is_plain and read.query[name].is_plain]
    pairs, keys = [f"{quote(name)}={{{name}}}" for name in filters], {}
    if page := drafts.page_of(read.query):
        pairs.append(f"{quote(page.parameter)}={page.asked}")
        keys = {"page_size": page.size}
    return {"http": _url(read, write.parameters[: len(read.parameters)], pairs), **keys}


def _url(read: Endpoint, placeholders: Iterable[str], pairs: Sequence[str] = ()) -> str:
    names = iter(placeholders)
    # The document's own `$` must not start a variable.
    path = PARAMETER.sub(lambda found: f"{{{next(names, found[1])}}}", read.path.replace("$", "%24"))
    query = "&".join([*pairs, *read.query_keys])
    return f"{read.base}{path}{query and '?'}{query}"


def _draft(write: Endpoint, read: Endpoint, url: str, expectation: Expectation) -> Draft:
    select = _record_of(read)[0]
    probe = {"http": url, **({"select": select} if select else {}), **expectation.keys, **_headers(read)}
    return Draft(write.tool, write.origin, probe, expectation.note, expectation.is_stub)


def _headers(read: Endpoint) -> Probe:
    return {"headers": dict(read.headers)} if read.headers else {}


def _arguments(write: Endpoint) -> dict[str, Shape]:
    return {**write.query, **_unwrapped(write, write.body)[1].fields}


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


def _adds(write: Endpoint) -> bool:
    return tool_profile(write.tool).effect == "adds"


def _last(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _is_plural(word: str) -> bool:
    return singular(word) != word
