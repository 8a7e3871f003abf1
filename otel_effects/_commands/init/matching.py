"""Fits the drafts of an API to the tools that traces show, whose names and arguments may be spelt otherwise."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from otel_effects._classify.lexicon.words import name_words, singular, split_words, words_after_namespace
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results.fields import normalised
from otel_effects._classify.tools import tool_profile
from otel_effects._commands.init.drafts import Draft
from otel_effects._commands.init.endpoints import PARAMETER, route_of
from otel_effects._commands.init.mcp_tools import DELETING, nouns_of
from otel_effects._commands.init.traces import SeenTool, SeenTools
from otel_effects._config.placeholders import PLACEHOLDER, is_from_result, placeholders_in
from otel_effects._model.names import label_of

_GENERAL = "It runs whatever it is given, so no one read fits its calls."
_OPAQUE = "Its name does not say whether it writes. Give it a probe, or list it under writes or reads."
_BY_ID = (
    "No write of the API fits its name. This reads the record that it is given. If that is the one that it changes, "
    "use this as it is, or with an expect if no argument is a field of it."
)
_NO_OPERATION = "No write of the API fits its name, so say where to read its record."


def for_seen_tools(drafts: Sequence[Draft], seen: SeenTools, *, has_api: bool) -> Iterator[Draft]:
    """One draft for each write tool of the traces."""
    for name, tool in seen.tools.items():
        fitting = [draft for draft in drafts if _fits(draft, name, tool)]
        if not fitting and (tool.writes or tool.is_opaque):
            fitting = _by_path(drafts, name, tool)
        if fitting and not tool.is_general:
            best = min(fitting, key=lambda draft: (draft.is_stub, draft.tool != name, -len(draft.tool)))
            yield _with_own_arguments(best._replace(tool=name), tool, seen.kept_ids)
        elif tool.is_general and tool.writes:
            yield Draft(name, "traces", {}, _GENERAL, True)
        elif tool.writes and (by_id := _read_by_its_id(drafts, name, tool)):
            yield by_id
        elif tool.writes:
            yield _stub(name, tool, _NO_OPERATION if has_api else _nearest_read(name, seen.tools))
        elif tool.is_opaque and not tool.is_general:
            yield _stub(name, tool, _OPAQUE)


def _fits(draft: Draft, name: str, tool: SeenTool) -> bool:
    """By its name, perhaps after a namespace, or by the request that it made."""
    words, own = name_words(name), name_words(draft.tool)
    method, _, path = draft.origin.partition(" ")
    requests = [(verb, route_of(seen)) for verb, _, seen in tool.requests if verb != "GET"]
    is_its_request = len(requests) == 1 and requests[0][0] == method and requests[0][1].endswith(route_of(path) or " ")
    return is_its_request or words == own or (len(own) > 1 and words[-len(own) :] == own)


def _by_path(drafts: Sequence[Draft], name: str, tool: SeenTool) -> list[Draft]:
    """The one operation that does what the name says, as `PUT /users/{id}/plan` does for `change_plan`, or none."""
    nouns, words = nouns_of(name), set(map(singular, words_after_namespace(name)))
    ids = [argument for argument in tool.arguments if kind_of(argument).role == "id"]
    verb, by_verb, by_method = "".join(words_after_namespace(name)[:1]), [], []
    for draft in drafts:
        method, _, path = draft.origin.partition(" ")
        segments = [set(map(singular, split_words(each))) for each in PARAMETER.sub("", path).split("/") if each]
        if not (segments and nouns and nouns <= set().union(*segments) and segments[-1] <= words):
            continue
        if not segments[-1] <= nouns or (len(segments) > 1 and segments[-1] == {verb} and method == "POST"):
            by_verb.append(draft)
        elif _method_fits(method, name, ids, len(PARAMETER.findall(path))):
            by_method.append(draft)
    fitting = by_verb or by_method
    return fitting if len(fitting) == 1 else []


def _read_by_its_id(drafts: Sequence[Draft], name: str, tool: SeenTool) -> Draft | None:
    """A stub that reads `/permits/{permit_id}` for a tool that takes a `permit_id`, whatever it does to it."""
    for argument in (each for each in tool.arguments if kind_of(each).role == "id"):
        thing = set(map(singular, name_words(argument)[:-1]))
        for draft in drafts:
            start, _, last = str(draft.probe.get("http", "")).rpartition("/")
            is_its_read = set(map(singular, split_words(start.rpartition("/")[2]))) == thing
            if is_its_read and PLACEHOLDER.fullmatch(last) and not placeholders_in(start):
                access = {key: value for key, value in draft.probe.items() if key in ("headers", "select")}
                return Draft(name, "traces", {"http": f"{start}/{{{argument}}}", **access}, _BY_ID, True)
    return None


def _method_fits(method: str, name: str, ids: Sequence[str], parameters: int) -> bool:
    """`ids` are the tool's arguments that name a record, and `parameters` is how many the path has."""
    profile = tool_profile(name)
    if method == "DELETE":
        # `cancel_order` may keep its record, and `remove_user(user_id, team_id)` deletes no user.
        return not profile.act.verbs.isdisjoint(DELETING) and len(ids) <= parameters
    if method in ("PUT", "PATCH"):
        return profile.only_updates
    # `book_room` makes no room. A light verb, as in `issue_refund`, makes its noun, unless it is given one.
    is_given_one = any(set(map(singular, name_words(each)[:-1])) <= nouns_of(name) for each in ids)
    makes = not (profile.act.families.isdisjoint(("create", "light")) or profile.undoes)
    return method == "POST" and makes and not is_given_one


def _are_of_two_things(first: str, second: str) -> bool:
    """True of `project_id` and `team_id`, and not of `id` and either."""
    things = [set(map(singular, name_words(name)[:-1])) for name in (first, second)]
    return all(things) and things[0].isdisjoint(things[1])


def _with_own_arguments(draft: Draft, tool: SeenTool, kept_ids: Collection[str]) -> Draft:
    read = [value for key, value in draft.probe.items() if key in ("http", "mcp")]
    wanted = [name for name in placeholders_in(read) if not is_from_result(name) and "." not in name]
    renamed = _respelt(placeholders_in(draft.probe), tool.arguments)
    missing = [name for name in wanted if name not in renamed] if tool.arguments else []
    spare = [name for name in tool.arguments if kind_of(name).role == "id" and name not in renamed.values()]
    if len(missing) > len(spare):  # an attribute stands in only where no argument can
        renamed |= _respelt(missing, kept_ids)
        missing = [name for name in missing if name not in renamed]
    if len(missing) == len(spare) == 1 and not _are_of_two_things(missing[0], spare[0]):
        renamed[missing.pop()] = spare[0]
    draft = draft._replace(probe=_renamed(draft.probe, renamed))
    if missing and not draft.is_stub:
        note = (
            f"The tool has no argument {missing[0]}. It has: {', '.join(tool.arguments)}. If the request gives that "
            f"value, name an attribute under keep in its place, as in {{{min(kept_ids, default='customer.id')}}}."
        )
        return draft._replace(note=note, is_stub=True)
    return draft


def _respelt(placeholders: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    spelt = {normalised(label_of(name)): name for name in names}
    return {name: spelt[normalised(name)] for name in placeholders if normalised(name) in spelt}


def _renamed(template: Any, names: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: _renamed(value, names) for key, value in template.items()}
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda found: f"{{{names.get(found[1], found[1])}}}", template)
    return template


def _nearest_read(name: str, tools: Mapping[str, SeenTool]) -> str:
    reads = [other for other, seen in tools.items() if not seen.writes and nouns_of(other) & nouns_of(name)]
    nearest = min(reads, key=lambda other: (len(nouns_of(other) ^ nouns_of(name)), other.endswith("s")), default=None)
    return f"{nearest} reads its record, but the traces do not show where." if nearest else "No tool reads its record."


def _stub(name: str, tool: SeenTool, why: str) -> Draft:
    key = next((argument for argument in tool.arguments if kind_of(argument).role == "id"), "result.id")
    takes = f" Its arguments: {', '.join(tool.arguments)}." if tool.arguments else ""
    return Draft(name, "traces", {"http": f"${{BASE_URL}}/PATH/{{{key}}}"}, why + takes, True)
