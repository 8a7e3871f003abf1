"""A card for a finding, with its claim, tool and probe side by side, and one for an unknown or unread turn."""

from otel_effects._commands.check.html.listing import ListedCall, ListedFinding, ListedTurn, TurnFacts
from otel_effects._commands.check.html.markup import Child, Markup, tag
from otel_effects._commands.shared.finding_text import MEANINGS, StatusText
from otel_effects._common.terminal import counted, moment
from otel_effects._model import names
from otel_effects._model.vocabulary import STATUSES

# A missing call is the evidence for a phantom claim, so it is styled as a failure and not as absent data.
_NO_CALL = StatusText("not_done", "no such call")
_EVIDENCE_LABELS = {
    "system_of_record": "Checked against the system of record",
    "read_back": "On the agent's own read-back",
    "tool_report": "On the tools' word only",
}


def title_of(kind: str, tool: str) -> Child:
    return kind, None if tool == names.NONE else (tag("span.on", " on "), tag("bdi", tool))


def finding_card(finding: ListedFinding, sample_rank: int | None, trace_url: str | None) -> Markup:
    texts, turn = finding.texts, finding.turn
    statuses = tag(
        "div.witnesses",
        _status_panel("The agent claimed", texts.claim, "q"),
        _status_panel("The tool reported", texts.tool if texts.tool.status else _NO_CALL, "code", texts.arguments),
        _status_panel("The agent read back" if texts.is_read_back else "The probe saw", texts.probe, "code"),
    )
    whole = _described(Request=turn.request, Calls=finding.called, Reply=turn.message)
    basis = tag(
        "span",
        _EVIDENCE_LABELS[finding.rests_on],
        "; the claim was read from prose" if finding.is_prose else None,
        (", by the rule ", tag("code", finding.rule)) if finding.rule else None,
    )
    return tag(
        "article.card.finding",
        _header(title_of(finding.kind, finding.tool), turn, critical=finding.critical),
        tag("p.meaning", MEANINGS.get(finding.kind)),
        statuses,
        tag("details.said", tag("summary", "The whole turn"), whole) if whole else None,
        tag("div.ending", _footer(basis, turn, trace_url), _mark_buttons()),
        data_id=finding.id,
        data_kind=finding.kind,
        data_tool=finding.tool_row,
        data_rule=finding.rule,
        data_agent=turn.agent,
        data_group=turn.group,
        data_critical=finding.critical,
        data_sample=sample_rank,
    )


def turn_card(listed: ListedTurn, trace_url: str | None) -> Markup:
    turn = listed.turn
    reasons = ", ".join(reason for reason, _ in listed.reasons)
    return tag(
        "article.card.turn",
        _header((listed.verdict, tag("span.on", ": ") if reasons else None, reasons), turn, critical=False),
        # The group explains the first reason.
        (tag("p.note", f"{reason}: {advice}") for reason, advice in listed.reasons[1:]),
        _described(Request=turn.request, Reply=turn.message, Claim=listed.stated),
        map(_call, listed.calls) if listed.calls else tag("p.note", "No call was recorded."),
        tag("p.note", f"And {counted(listed.more_calls, 'more call')}.") if listed.more_calls else None,
        _footer(tag("span", f"Ended: {listed.end}"), turn, trace_url),
        data_kind=listed.verdict,
        data_agent=turn.agent,
        data_group=turn.group,
    )


def _header(title: Child, turn: TurnFacts, *, critical: bool) -> Markup:
    return tag(
        "header",
        tag("h4", title),
        tag("span.badge", "critical") if critical else None,
        (tag("span.kept", tag("bdi", name), " ", tag("code.id", value)) for name, value in turn.kept),
        tag("time", f"{moment(turn.start)} UTC") if turn.start else None,
    )


def _call(call: ListedCall) -> Markup:
    asked = tag(
        "div.witness",
        tag("h5", {"write": "Write", "read": "Read"}.get(call.purpose, "Call of unknown purpose")),
        tag("strong.tool", tag("bdi", call.tool)),
        tag("code", call.arguments) if call.arguments else None,
    )
    probe = _status_panel("The probe saw", call.probe, "code") if call.purpose != "read" else None
    reported = _status_panel("The tool reported", call.report, "code")
    return tag("div.witnesses", asked, reported, probe, data_tool=call.tool_row)


def _status_panel(title: str, status: StatusText, element: str, arguments: str | None = None) -> Markup:
    look = "missing" if status.status is None else f"said-{status.status}" if status.status in STATUSES else "silent"
    return tag(
        f"div.witness.{look}",
        tag("h5", title),
        tag("strong", status.headline.replace("_", " ")),
        tag(element, status.detail) if status.detail and not status.parts else None,
        (tag("p.part", f"{label.capitalize()}: ", tag("code", text)) for label, text in status.parts),
        tag("p.part", "Called with ", tag("code", arguments)) if arguments else None,
    )


def _described(**texts: str | None) -> Markup | None:
    rows = [(tag("dt", name), tag("dd", text)) for name, text in texts.items() if text]
    return tag("dl", rows) if rows else None


def _footer(first: Markup, turn: TurnFacts, trace_url: str | None) -> Markup:
    trace = tag("code.id", turn.trace_id)
    if trace_url:
        trace = tag("a", trace, href=trace_url.replace("{trace_id}", turn.trace_id), rel="noreferrer")
    return tag(
        "footer",
        first,
        (tag("bdi", text) for text in (turn.agent, turn.group) if text),
        tag("span", "Conversation ", tag("code.id", turn.conversation)) if turn.conversation else None,
        tag("span", "Trace ", trace, None if turn.sampled else " (not sampled)"),
    )


def _mark_buttons() -> Markup:
    buttons = (tag("button", mark.title(), type="button", value=mark) for mark in ("right", "wrong"))
    return tag("div.mark.scripted", "This finding is", buttons, role="group", aria_label="This finding is")
