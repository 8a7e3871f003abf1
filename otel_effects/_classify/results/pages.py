"""Tells one page of a list from the whole list, by the headers and fields with which common APIs say there is more."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Final

from otel_effects._classify.lexicon.words import word_set

# Field names are compared in lower case, with only their letters.
_NOT_A_LETTER: Final = re.compile(r"[^a-z]")
_LISTS: Final = ("data", "items", "records", "results", "rows", "value", "nodes", "edges", "contents", "content")
# Fields that hold the paging fields.
_GROUPS: Final = word_set(
    "meta metadata responsemetadata pagination paging pageinfo page pages links cursors info next"
)
_MORE_FLAGS: Final = word_set(
    """hasmore hasmoreitems hasmoreresults hasnext hasnextpage more moreresults morerecords moreitemsincollection
    istruncated truncated"""
)
_LAST_FLAGS: Final = word_set("islast islastpage last lastpage endofstream")
_FLAG_VALUES: Final = {True: True, "true": True, False: False, "false": False}
# These say that records are missing for another reason than a next page.
_GAP_FLAGS: Final = word_set("hasprevious haspreviouspage hasprev incompleteresults incompletesearch")
_NEXT: Final = re.compile(
    r"(?:odata)?next(?:page|records|continuation)?(?:cursor|token|link|url|uri|marker|offset|key|start|batch)?"
    r"|(?:continuation|pagination)token|continue|lastevaluatedkey|(?:after)?cursor|after|marker|offset"
)
_PREVIOUS: Final = re.compile(r"prev(?:ious)?(?:page)?(?:link|url|uri)?")
_TOTAL: Final = re.compile(r"total(?:count|results|size|items|elements|records|entries|hits|rows)?|(?:odata)?count")
_PAGE_COUNTS: Final = word_set("totalpages pages pagecount numpages lastpage")
PAGE_SIZES: Final = word_set("limit perpage pagesize maxresults")

_LINKED_PAGE: Final = re.compile(r""";\s*rel\s*=\s*(?:["'][^"']*?)?\b(?:next|prev|previous)\b""", re.IGNORECASE)
_TOKEN_HEADERS: Final = ("x-next-page", "x-prev-page", "x-next-cursor", "x-continuation-token", "x-ms-continuation")
_TOTAL_HEADERS: Final = ("x-total-count", "x-total", "total-count", "x-wp-total", "content-range")
_MENTION: Final = re.compile(
    r"""(?:has_?more|has_?next|truncated)\w{0,20}\W{1,4}true|(?:next|cursor)\w{0,12}\W{1,3}["']\w"""
)
_MAX_DEPTH: Final = 3


class PartialList(list[Any]):
    """Records that are only a part of the list that was asked for."""


class PartialWrapper(dict[str, Any]):
    """A wrapper such as `{"items": [...]}` whose records are only a part of the list."""


def is_partial(state: object) -> bool:
    """Whether the state is a list, or a wrapper around one, that is known to lack records."""
    if isinstance(state, PartialList | PartialWrapper):
        return True
    records = records_in(state)
    return records is not None and _says_more(state, len(records)) is True


def may_have_more(text: str, objects: Iterable[object]) -> bool:
    """For an answer whose list has not been found: any sign of paging, in its lower-case text or its objects."""
    return _MENTION.search(text) is not None or any(map(is_partial, objects))


def marked(part: Any, headers: Mapping[str, str], *outer: object) -> Any:
    """Mark a part of a response as partial, if its lower-case `headers` or the objects around it say that it is."""
    records = records_in(part)
    if records is None:
        return part
    if _headers_say_more(headers, len(records)) or any(_says_more(each, len(records)) for each in outer):
        return PartialList(part) if isinstance(part, list) else PartialWrapper(part)
    return part


def is_page(state: object) -> bool:
    """Whether the state is a wrapper with paging fields, and so stands for its records."""
    records = None if isinstance(state, list) else records_in(state)
    return records is not None and (isinstance(state, PartialWrapper) or _says_more(state, len(records)) is not None)


def records_in(state: object) -> list[Any] | None:
    """The records of a list, or of what may be a wrapper around one. None for anything else."""
    if isinstance(state, list):
        return state
    fields = _fields_of(state)
    if "id" in fields:
        return None
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and name not in _GROUPS}
    if named := next((name for name in _LISTS if name in lists), None):
        return lists[named]
    # Many APIs name the list after its records: `{"comments": [...]}`.
    return max(lists.values(), key=len, default=None)


def is_empty_wrapper(state: object) -> bool:
    """Whether the state looks like an empty page of search results. It could also be a record with an empty list."""
    fields = _fields_of(state)
    if "id" not in fields and any(name in fields and fields[name] in (None, []) for name in _LISTS):
        return True
    return is_page(state) and not records_in(state)


def _says_more(holder: object, count: int) -> bool | None:
    """Whether the fields beside a list of `count` records say that it has others. None if none is about paging."""
    fields = _paging_fields(holder, _MAX_DEPTH)
    if any(_is_gap(name, value) for name, value in fields):
        return True
    # Some APIs give a cursor on the last page too, so a flag outranks it.
    signs = _by_flags(fields) or _by_cursors(fields)
    numbers = [(name, number) for name, value in fields if (number := _whole_number(value)) is not None]
    signs += _by_totals(numbers, count, is_record="id" in _fields_of(holder))
    # With nothing else to go by, a full page may not be the last.
    signs = signs or [number <= count for name, number in numbers if name in PAGE_SIZES]
    return any(signs) if signs else None


def _by_flags(fields: list[tuple[str, Any]]) -> list[bool]:
    return [
        _FLAG_VALUES[value] is (name in _MORE_FLAGS)
        for name, value in fields
        if (name in _MORE_FLAGS and value in (0, 1, "true", "false")) or (name in _LAST_FLAGS and type(value) is bool)
    ]


def _by_cursors(fields: list[tuple[str, Any]]) -> list[bool]:
    return [bool(value) for name, value in fields if _NEXT.fullmatch(name) and value not in (0, "0")]


def _by_totals(numbers: list[tuple[str, int]], count: int, *, is_record: bool) -> list[bool]:
    # A record's own `total` is more likely a sum of money.
    totals = [number for name, number in numbers if _TOTAL.fullmatch(name) and not (is_record and name == "total")]
    return [total > count for total in totals] + [number > 1 for name, number in numbers if name in _PAGE_COUNTS]


def _is_gap(name: str, value: object) -> bool:
    return value is True if name in _GAP_FLAGS else bool(_PREVIOUS.fullmatch(name) and value)


def _paging_fields(holder: object, depth: int) -> list[tuple[str, Any]]:
    """The (name, value) of each plain field of `holder`, and of the groups such as `meta` within it."""
    found: list[tuple[str, Any]] = []
    for name, value in _fields_of(holder).items():
        if name in _GROUPS and isinstance(value, list):
            # Links as a list: `[{"rel": "next", "href": ...}]`.
            found += [(str(link.get("rel") or link.get("relation")), True) for link in value if isinstance(link, dict)]
        elif name in _GROUPS and depth and (inner := _paging_fields(value, depth - 1)):
            found += [(name, True)] if name == "next" and any(value for _, value in inner) else inner
        elif value is None or isinstance(value, str | int | dict):
            found.append((name, value))
    return found


def _fields_of(holder: Any) -> dict[str, Any]:
    if hasattr(type(holder), "auto_paging_iter") and not isinstance(holder, Mapping):
        holder = holder.to_dict()  # Stripe's lists keep their fields out of `vars`
    fields = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    return {_NOT_A_LETTER.sub("", name.lower()): value for name, value in fields.items() if isinstance(name, str)}


def _headers_say_more(headers: Mapping[str, str], count: int) -> bool:
    if _LINKED_PAGE.search(headers.get("link", "")) or any(headers.get(name) for name in _TOKEN_HEADERS):
        return True
    # A range ends in its total: `items 0-24/3573`.
    totals = (_whole_number(headers.get(name, "").rpartition("/")[2].strip()) for name in _TOTAL_HEADERS)
    return any(total is not None and total > count for total in totals)


def _whole_number(value: object) -> int | None:
    if isinstance(value, dict):
        value = value.get("value")  # Elasticsearch's total
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    return value if type(value) is int else None
