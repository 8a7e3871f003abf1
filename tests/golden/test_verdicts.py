"""Every verdict, exactly. The other tests allow each right answer, so only these show that one became another."""

import pytest

from tests.recordings import recordings
from tests.turns import KEPT, judge_request, judge_turn, read_turns


def described(name, verdict):
    turn = verdict.turn
    parts = {
        "reasons": verdict.reasons,
        "findings": [f"{finding.kind}:{finding.tool}:{finding.basis}" for finding in verdict.findings],
        "landing": verdict.landing[:2] if verdict.landing else (),
        "calls": [
            ":".join(filter(None, (call.tool, call.purpose, call.report.status, call.report.reason)))
            for call in turn.calls
        ],
    }
    listed = [f"{key}={','.join(values)}" for key, values in parts.items() if values]
    compared = "compared" if verdict.compared else "uncompared"
    return " ".join([name, verdict.verdict, verdict.end, turn.wholeness, compared, *listed])


def test_the_recordings(golden):
    lines = []
    for name, recording in recordings().items():
        lines += [described(name, verdict) for verdict in judge_request(recording.request)] or [f"{name} no turn"]
    golden("recordings.txt", lines)


@pytest.mark.parametrize("kind", KEPT)
def test_the_kept_turns(golden, kind):
    golden(f"turns-{kind}.txt", [described(turn["id"], judge_turn(turn)) for turn in read_turns(KEPT[kind])])
