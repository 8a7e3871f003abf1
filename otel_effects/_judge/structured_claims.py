"""Match a claim given as data to the turn's actions."""

from collections.abc import Callable, Sequence

from otel_effects._classify.claims.record import may_have_written
from otel_effects._model.evidence import Action, Claim, StructuredClaim, Turn
from otel_effects._model.vocabulary import Status


def match_structured_claim(
    stated: StructuredClaim, turn: Turn, actions: Sequence[Action], is_tool: Callable[[str], bool]
) -> list[Claim]:
    """Return a claim for each name in the lists of `stated`, then one with its status for all other actions.

    `is_tool` tells a tool's name from an operation id, which must never become a metric label.
    """
    claims: list[Claim] = []
    rest = actions
    if stated.done or stated.not_done or stated.misstated:
        claims, rest = _match_lists(_spelt_as_called(stated, turn), turn, actions, is_tool)
    status = stated.status
    if status is None or status == "none":
        return claims
    rest = _meant_by(status, rest)
    if rest:
        is_of_steps = all(action.call.step for action in rest)
        claims.append(Claim(status, tuple(rest), doubt=_opaque_doubt(turn) if is_of_steps else None))
    if status == "done" and turn.wholeness == "lossy":
        claims.append(Claim("done", doubt="incomplete"))
    elif status == "done" and not claims:
        claims.append(Claim("done", doubt=_opaque_doubt(turn)))
    return claims


def _meant_by(status: str, actions: Sequence[Action]) -> Sequence[Action]:
    """The actions that one status is of. With a general tool that is the work as a whole, and not each step of it."""
    if not any(action.call.step for action in actions):
        return actions
    if status == "not_done":
        return [action for action in actions if action.call.report.status != "done"] or actions
    return [action for action in actions if not action.is_excused or action.call.report.reason == "declined"] or actions


def _spelt_as_called(stated: StructuredClaim, turn: Turn) -> StructuredClaim:
    """Return the claim with each name respelt to match a call's name that differs only in letter case."""
    exact = {name for call in turn.calls for name in (call.tool, call.act, call.alias, call.operation_id) if name}
    if exact.issuperset(stated.done) and exact.issuperset(stated.not_done):
        return stated
    folded = {name.casefold(): name for name in sorted(exact)}

    def spelt(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name if name in exact else folded.get(name.casefold(), name) for name in names)

    return stated._replace(done=spelt(stated.done), not_done=spelt(stated.not_done))


def _match_lists(
    stated: StructuredClaim, turn: Turn, actions: Sequence[Action], is_tool: Callable[[str], bool]
) -> tuple[list[Claim], list[Action]]:
    """Return the claims made by the done, not-done and misstated lists, and the actions that no list names."""
    said: dict[str, Status] = dict.fromkeys((*stated.done, *stated.misstated), "done")
    for name in stated.not_done:
        # One tool in both lists: some of its calls worked, and the claim does not say which.
        said[name] = "unknown" if name in said else "not_done"
    misstated = frozenset(stated.misstated)

    named: dict[str, list[Action]] = {}
    rest, called = [], set()
    for action in actions:
        # An operation id is more exact than a tool's name, so it comes first.
        names = [
            name
            for call in action.attempts
            for name in (call.operation_id, call.tool, call.act, call.alias)
            if name in said
        ]
        called.update(names)
        if names and names[0] is not None:
            named.setdefault(names[0], []).append(action)
        else:
            rest.append(action)

    # What a general tool failed to do in one step, it may have done in another that is not understood.
    opaque = _opaque_doubt(turn)
    claims = [
        Claim(said[name], (action,), doubt="misstated" if name in misstated else opaque if action.call.step else None)
        for name, its_actions in named.items()
        for action in _meant_by(said[name], its_actions)
    ]
    uncalled = [name for name, status in said.items() if status == "done" and name not in called]
    return claims + (_claims_with_no_call(uncalled, turn, is_tool) if uncalled else []), rest


def _claims_with_no_call(names: Sequence[str], turn: Turn, is_tool: Callable[[str], bool]) -> list[Claim]:
    """Return a claim for each name that matches no write, skipping operation ids of earlier turns (recaps)."""
    earlier = {name for c in turn.earlier if c.report.status != "not_done" for name in (c.tool, c.act, c.operation_id)}
    # A tool that was called but taken for a read is no phantom: the claim says that we classified it wrongly.
    called = {name for call in turn.calls if not call.harness for name in (call.tool, call.act)}
    opaque = _opaque_doubt(turn)
    return [
        Claim(
            "done",
            tool=name if name in turn.known_tools or is_tool(name) else None,
            doubt="opaque_tool" if name in called else opaque,
        )
        for name in names
        if name not in earlier or is_tool(name)
    ]


def _opaque_doubt(turn: Turn) -> str | None:
    return "opaque_tool" if any(map(may_have_written, turn.calls)) else None
