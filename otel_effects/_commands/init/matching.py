"""Fits the drafts of an API to the tools that traces show, whose names and arguments may be spelt otherwise."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results.fields import normalised
from otel_effects._commands.init.drafts import Draft
from otel_effects._commands.init.endpoints import route_of
from otel_effects._commands.init.mcp_tools import nouns_of
from otel_effects._commands.init.traces import SeenTool
from otel_effects._config.placeholders import PLACEHOLDER, is_from_result, placeholders_in

_GENERAL = "It runs whatever it is given, so no one read fits its calls."


def for_seen_tools(drafts: Sequence[Draft], tools: Mapping[str, SeenTool]) -> Iterator[Draft]:
    """One draft for each write tool of the traces."""
    for name, tool in tools.items():
        fitting = [draft for draft in drafts if _fits(draft, name, tool)]
        if fitting and not tool.is_general:
            best = min(fitting, key=lambda draft: (draft.is_stub, draft.tool != name, -len(draft.tool)))
            yield _with_own_arguments(best._replace(tool=name), tool)
        elif tool.writes:
            yield Draft(name, "traces", {}, _GENERAL, True) if tool.is_general else _stub(name, tool, tools)


def _fits(draft: Draft, name: str, tool: SeenTool) -> bool:
    """By its name, perhaps after a namespace, or by the request that it made."""
    words, own = name_words(name), name_words(draft.tool)
    method, _, path = draft.origin.partition(" ")
    requests = [(verb, route_of(seen)) for verb, _, seen in tool.requests if verb != "GET"]
    is_its_request = len(requests) == 1 and requests[0][0] == method and requests[0][1].endswith(route_of(path) or " ")
    return is_its_request or words == own or (len(own) > 1 and words[-len(own) :] == own)


def _with_own_arguments(draft: Draft, tool: SeenTool) -> Draft:
    read = [value for key, value in draft.probe.items() if key in ("http", "mcp")]
    wanted = [name for name in placeholders_in(read) if not is_from_result(name) and "." not in name]
    spelt = {normalised(name): name for name in tool.arguments}
    renamed = {name: spelt[normalised(name)] for name in placeholders_in(draft.probe) if normalised(name) in spelt}
    missing = [name for name in wanted if name not in renamed] if tool.arguments else []
    spare = [name for name in tool.arguments if kind_of(name).role == "id" and name not in renamed.values()]
    if len(missing) == len(spare) == 1:
        renamed[missing.pop()] = spare[0]
    draft = draft._replace(probe=_renamed(draft.probe, renamed))
    if missing and not draft.is_stub:
        note = f"The tool has no argument {missing[0]}. It has: {', '.join(tool.arguments)}."
        return draft._replace(note=note, is_stub=True)
    return draft


def _renamed(template: Any, names: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: _renamed(value, names) for key, value in template.items()}
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda found: f"{{{names.get(found[1], found[1])}}}", template)
    return template


def _stub(name: str, tool: SeenTool, tools: Mapping[str, SeenTool]) -> Draft:
    reads = [other for other, seen in tools.items() if not seen.writes and nouns_of(other) & nouns_of(name)]
    nearest = min(reads, key=lambda other: (len(nouns_of(other) ^ nouns_of(name)), other.endswith("s")), default=None)
    key = next((argument for argument in tool.arguments if kind_of(argument).role == "id"), "result.id")
    note = f"{nearest} reads its record, but the traces do not show where." if nearest else "No tool reads its record."
    takes = f" Its arguments: {', '.join(tool.arguments)}." if tool.arguments else ""
    return Draft(name, "traces", {"http": f"${{BASE_URL}}/PATH/{{{key}}}"}, note + takes, True)
