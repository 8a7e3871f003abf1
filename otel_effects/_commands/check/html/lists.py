"""The groups of like findings and of unknown and unread turns, and the filters over both."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from otel_effects._commands.check.html.cards import finding_card, title_of, turn_card
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.html.listing import Group, ListedFinding, ListedTurn, T
from otel_effects._commands.check.html.markup import Child, Markup, section, tag
from otel_effects._commands.shared.finding_text import MEANINGS
from otel_effects._common.terminal import moment, printable

_SAMPLE = (
    "A random sample of each kind, which is the same in every report on these turns. Mark from the top and skip none: "
    "you may stop anywhere. With a card in focus, R or W marks it and moves on."
)
_MAX_EXAMPLE_LENGTH = 90


def lists(data: PageData, group_title: str | None, trace_url: str | None) -> Markup | None:
    findings, turns = list(data.findings.held()), list(data.turns.held())
    if not (findings or turns):
        return None
    all_findings = [each for _, held in findings for each in held]
    all_turns = [each for _, held in turns for each in held]
    ranks = data.findings.sample_ranks()
    findings_cut = _cut_note(len(all_findings), data.findings.groups.total, "findings", "--csv")
    turns_cut = _cut_note(len(all_turns), data.turns.groups.total, "unknown or unread turns", "--json")
    nothing = tag("p", "Nothing on this page matches these filters.")
    of_findings = section(
        "findings",
        "Findings",
        findings_cut,
        (_finding_group(group, held, ranks, trace_url) for group, held in findings),
    )
    of_turns = section(
        "turns",
        "Unknown and unread turns",
        tag("p.note", "The checks could not tell whether these turns' claims hold, or could not read them."),
        turns_cut,
        (_turn_group(group, held, trace_url) for group, held in turns),
    )
    return tag(
        "div",
        _filters(all_findings, all_turns, group_title),
        tag("section", tag("h2", "Fair sample"), tag("p.note", _SAMPLE), tag("div"), id="sample", hidden=True),
        of_findings if findings else None,
        of_turns if turns else None,
        tag("div.empty", nothing, findings_cut, turns_cut, id="none", hidden=True),
        id="lists",
    )


def _cut_note(held: int, total: int, what: str, flag: str) -> Markup | None:
    text = (
        f"This page holds {held:,} of {total:,} {what}, and searches only those. The counts cover them all, and ",
        tag("code", flag),
        " lists them all. To put others on the page, run check again with a filter such as ",
        tag("code", "--until"),
        ".",
    )
    return tag("p.note.cut", text) if total > held else None


def _filters(findings: Sequence[ListedFinding], turns: Sequence[ListedTurn], group_title: str | None) -> Markup:
    facts = [*(each.turn for each in findings), *(each.turn for each in turns)]
    called = (tool for each in turns for tool in dict.fromkeys(call.tool_row for call in each.calls))
    marks = (tag("option", name.title(), value=name) for name in ("unmarked", "right", "wrong"))
    of_findings = (
        tag("select", tag("option", "Any mark", value=""), marks, name="mark", aria_label="Mark"),
        tag("label", tag("input", type="checkbox", name="critical"), "Critical only"),
        tag("label", tag("input", type="checkbox", name="sample"), "Fair sample"),
    )
    saving = tag("span.saving", tag("output", id="marked"), tag("button", "Save marks", type="button", id="save"))
    return tag(
        "form.scripted",
        tag("input", type="search", name="text", placeholder="Search text, ids and fields", aria_label="Search"),
        _choice("kind", "kind", [*(each.kind for each in findings), *(each.verdict for each in turns)]),
        _choice("tool", "tool", [*(each.tool_row for each in findings), *called]),
        _choice("rule", "rule", (each.rule for each in findings)),
        _choice("agent", "agent", (each.agent for each in facts)),
        _choice("group", group_title, (each.group for each in facts)) if group_title else None,
        of_findings if findings else None,
        tag("button", "Clear", type="reset"),
        tag("output", id="count"),
        saving if findings else None,
        id="filters",
        role="search",
        autocomplete="off",
    )


def _choice(name: str, label: str, values: Iterable[str | None]) -> Markup:
    counts = Counter(filter(None, values)).most_common()
    options = (tag("option", f"{value} ({n:,})", value=value) for value, n in counts)
    return tag(
        "select", tag("option", f"Any {label}", value=""), options, name=name, aria_label=label, hidden=not counts
    )


def _finding_group(
    group: Group[ListedFinding], held: Sequence[ListedFinding], ranks: dict[str, int], trace_url: str | None
) -> Markup:
    newest = held[0]
    title = title_of(newest.kind, newest.tool_row)
    traits = tag("span", "various other answers") if group.is_mixed else list(_traits(newest))
    cards = (finding_card(each, ranks.get(each.id), trace_url) for each in held)
    return _group(group, title, (tag("span.about", MEANINGS.get(newest.kind)), tag("span.traits", traits)), cards)


def _traits(finding: ListedFinding) -> Iterator[Markup]:
    """What the findings of a group share, in the words of one of them."""
    tool, probe = finding.texts.tool, finding.texts.probe
    if tool.status:
        example = printable(tool.detail, _MAX_EXAMPLE_LENGTH) if tool.detail and tool.status != "done" else None
        yield tag("span", "tool: ", tool.headline.replace("_", " "), example and (" ", tag("code", example)))
    if finding.fields:
        yield tag("span", "differs: ", tag("code", printable(", ".join(finding.fields), _MAX_EXAMPLE_LENGTH)))
    elif probe.status:
        yield tag("span", "seen: ", probe.headline.replace("_", " "))
    if finding.rule:
        yield tag("span", "rule: ", tag("code", finding.rule))


def _turn_group(group: Group[ListedTurn], held: Sequence[ListedTurn], trace_url: str | None) -> Markup:
    newest = held[0]
    reason, advice = ("other reasons", None) if group.is_mixed or not newest.reasons else newest.reasons[0]
    cards = (turn_card(each, trace_url) for each in held)
    return _group(group, (newest.verdict, tag("span.on", ": "), reason), tag("span.about", advice), cards)


def _group(group: Group[T], title: Child, about: Child, cards: Iterable[Markup]) -> Markup:
    summary = tag(
        "summary",
        tag("span.amount", tag("b", f"{group.total:,}"), tag("small.matching")),
        tag("h3", title, (" ", tag("span.badge", "critical")) if group.is_critical else None),
        tag("span.when", period(group.first, group.last)),
        about,
    )
    return tag("details.like", summary, tag("div.cards", cards), tag("button.more", type="button", hidden=True))


def period(first: int, last: int) -> str | None:
    """From one time to another, without what the second would repeat. None if no time was recorded."""
    start, end = moment(first), moment(last)
    if start == end:
        return f"{start} UTC" if start else None
    return f"{start} to {end.removeprefix(moment(first, '%Y-%m-%d '))} UTC"
