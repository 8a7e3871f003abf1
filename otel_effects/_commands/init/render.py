"""Writes drafts as a configuration file. Names and notes come from others' documents, and stay text."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import yaml

from otel_effects._commands.init.drafts import Draft, is_critical
from otel_effects._common.errors import InputError
from otel_effects._common.settings_file import Section
from otel_effects._common.terminal import printable
from otel_effects._config.placeholders import texts_in
from otel_effects._config.probe_specs import probe_specs
from otel_effects._config.variables import VARIABLE

_WIDTH = 116
_OPENING = (
    "Drafted by `otel-effects init`. Each probe's key must be the name of your agent's tool, and each {placeholder} "
    "one of that tool's arguments. Try each on a record that exists: otel-effects probes --try TOOL NAME=VALUE..."
)
# Off until the user has chosen a place for it, since it holds users' values.
_FOR_RECHECK = (
    "# After an incident, `otel-effects recheck` lists the records to repair. It needs these to have been on:",
    "# ledger: {path: effects.jsonl, every_turn: true, content: [arguments, results, resource_ids]}",
    "# keep: [customer.id]",
)


def checked(draft: Draft) -> Draft:
    """The draft, or a stub in its place if the file could not hold it."""
    try:
        if not draft.is_stub:
            probe_specs(Section({draft.tool: draft.probe}, None))
    except InputError as error:
        return draft._replace(note=f"This cannot be a probe as it is. {error}", is_stub=True)
    return draft


def variables_of(drafts: Sequence[Draft], meanings: Mapping[str, str]) -> dict[str, str]:
    texts = texts_in([draft.probe for draft in drafts if not draft.is_stub])
    used = {found[1] for text in texts for found in VARIABLE.finditer(text)}
    return {name: meaning for name, meaning in meanings.items() if name in used}


def file_text(drafts: Sequence[Draft], variables: Mapping[str, str], notes: Sequence[str], *, has_ledger: bool) -> str:
    lines = _comment(_OPENING)
    if variables:
        lines += ["#", "# Set these environment variables:"]
        lines += [f"#   {name}: {printable(meaning, 200)}" for name, meaning in variables.items()]
    for note in notes:
        lines += ["#", *_comment(note)]
    if critical := [draft.tool for draft in drafts if is_critical(draft.tool)]:
        lines += ["", "# Any one finding on these pages at once. Their names suggest money, messages or access."]
        lines += _yaml({"critical": critical}, _WIDTH)
    lines += ["", "probes:"] if has_ledger else ["", *_FOR_RECHECK, "", "probes:"]
    for draft in sorted(drafts, key=lambda draft: draft.is_stub):
        lines += [f"  {line}".rstrip() for line in _entry(draft)]
    return "\n".join(lines).rstrip() + "\n"


def _entry(draft: Draft) -> Iterator[str]:
    opening = f"No probe for {draft.tool} ({draft.origin})." if draft.is_stub else f"{draft.origin}."
    yield from _comment(draft.note if draft.origin == "MCP" and not draft.is_stub else f"{opening} {draft.note}")
    if draft.probe:
        body = [f"  {line}" for key, value in draft.probe.items() for line in _key(key, value)]
        lines = [_yaml({draft.tool: 0})[0].removesuffix(" 0"), *body]
        yield from (f"# {line}" if draft.is_stub else line for line in lines)
    yield ""


def _key(key: str, value: object) -> list[str]:
    if key in ("mcp", "search") and isinstance(value, dict):
        return [f"{key}:", *(f"  {line}" for name, each in value.items() for line in _key(name, each))]
    if isinstance(value, dict | list):
        return [f"{key}: {_dump(value, flow=True, width=2**30).strip()}"]
    return _yaml({key: value})


def _yaml(table: Mapping[str, object], width: int = 2**30) -> list[str]:
    has_list = any(isinstance(value, list) for value in table.values())
    return _dump(table, flow=None if has_list else False, width=width).splitlines()


class _OneLineDumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # In double quotes a line break is an escape, so it cannot end a comment.
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')

    def ignore_aliases(self, data: object) -> bool:
        return True


_OneLineDumper.add_representer(str, _OneLineDumper.represent_text)


def _dump(value: object, *, flow: bool | None, width: int) -> str:
    return yaml.dump(value, None, _OneLineDumper, default_flow_style=flow, width=width, sort_keys=False)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text, 600), _WIDTH, break_on_hyphens=False)]
