"""Finds what the agent claimed: in the turn's tags, or else in its final response."""

from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._common.settings import Settings
from otel_effects._join.assemble.final_response import FinalResponse
from otel_effects._join.assemble.tree import TurnTree
from otel_effects._model.evidence import StructuredClaim, Turn
from otel_effects._model.span import SpanRecord
from otel_effects._model.vocabulary import CLAIM_STATUSES, ClaimStatus

# Special values that `claim_fields` accepts in place of a tool's name.
_WHOLE_TURN, _AS_PROSE = "*", "$text"
_MISSING = object()


def read_claim(turn: Turn, tree: TurnTree, response: FinalResponse | None, settings: Settings) -> None:
    """Set the turn's structured claim (`stated`), its closing `message`, or the reason why it is `unread`."""
    if turn.end == "abandoned":
        turn.unread = "abandoned"
        return
    if tree.tagged:
        _read_tags(turn, tree)
    if response and turn.stated is None and turn.message is None and turn.unread is None:
        _read_response(turn, response, settings)


def _read_tags(turn: Turn, tree: TurnTree) -> None:
    ranked = tree.tagged
    if len(ranked) > 1:
        # The root outranks the spans inside it. Among those, the last to end comes first.
        ranked = sorted(ranked, key=lambda record: (record.parent is None, record.end, record.key), reverse=True)
    claiming = [record for record in ranked if record.invalid_claim or record.structured_claim]
    if not claiming:
        turn.message = next((record.claim_text for record in ranked if record.claim_text is not None), None)
    elif claiming[0].invalid_claim:
        turn.unread = "invalid_value"
        return
    elif len(claiming) == 1 or claiming[0] is tree.root:
        turn.stated = claiming[0].structured_claim
    else:
        turn.stated = _merge_claims(claiming, tree)
    if tree.misstated:
        turn.stated = (turn.stated or StructuredClaim())._replace(misstated=tuple(sorted(tree.misstated)))


def _merge_claims(claiming: Sequence[SpanRecord], tree: TurnTree) -> StructuredClaim:
    """Merge the claims on several spans, given latest first. For each write, the latest claim wins."""
    claims = [record.structured_claim for record in claiming if record.structured_claim]
    done: dict[str, None] = {}
    not_done: dict[str, None] = {}
    for claim in claims:
        decided = {*done, *not_done}
        done |= dict.fromkeys(name for name in claim.done if name not in decided)
        not_done |= dict.fromkeys(name for name in claim.not_done if name not in decided)
        if claim.status:
            break  # a status covers every other write, and so replaces all earlier claims
    statuses = [claim.status for claim in claims if claim.status]
    # Sub-agents that disagree each describe their own writes, so neither status holds for the whole turn.
    if len(set(statuses)) > 1 and _has_call_beneath(claiming, tree):
        return StructuredClaim("unknown", tuple(done), tuple(not_done))
    return StructuredClaim(statuses[0] if statuses else None, tuple(done), tuple(not_done))


def _has_call_beneath(spans: Sequence[SpanRecord], tree: TurnTree) -> bool:
    subtrees = set(spans)
    for record in tree.records:
        if record.parent in subtrees:
            if record.tool_call or record.effect:
                return True
            subtrees.add(record)
    return False


def _read_response(turn: Turn, response: FinalResponse, settings: Settings) -> None:
    if turn.end != "completed":
        turn.unread = "no_reply"
        return
    text = response.text
    if response.output is not None:
        turn.stated, mapped_text = _read_output(response.output, settings.claim_fields)
        text = mapped_text or text
    if turn.stated is None:
        turn.message = text
        if text is None:
            has_none = response.unfinished or response.is_cut
            turn.unread = "structured_output" if response.output else "no_reply" if has_none else "no_content"


def _read_output(
    output: Mapping[str, Any], claim_fields: Mapping[str, str]
) -> tuple[StructuredClaim | None, str | None]:
    """The claim and the closing message that `claim_fields` finds in a structured output, each None if absent."""
    status: ClaimStatus | None = None
    listed: dict[str | None, list[str]] = {"done": [], "not_done": []}
    found, text = False, None
    for field, tool in claim_fields.items():
        path, equals, wanted = field.partition("=")
        value = _at(output, path)
        if value is _MISSING:
            continue
        if tool == _AS_PROSE:
            text = value if isinstance(value, str) else None
            continue
        said = _claim_of(value, wanted if equals else None)
        if said is None:
            return None, text
        found = True
        if tool != _WHOLE_TURN:
            listed.get(said, []).append(tool)
        elif status in (None, "none"):
            status = said
    return (StructuredClaim(status, tuple(listed["done"]), tuple(listed["not_done"])) if found else None), text


def _at(output: Any, path: str) -> Any:
    for key in path.split("."):
        output = output.get(key, _MISSING) if isinstance(output, Mapping) else _MISSING
    return output


def _claim_of(value: Any, wanted: str | None) -> ClaimStatus | None:
    word = str(value).strip().lower()
    if wanted is not None:
        return "done" if word == wanted.strip().lower() else "none"
    if isinstance(value, bool):
        return "done" if value else "not_done"
    return next((status for status in CLAIM_STATUSES if status == word), None)
