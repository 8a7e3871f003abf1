"""The example harnesses are told apart from their evidence alone."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from otel_effects._commands.cli import main
from otel_effects._commands.drill.loading import load
from tests.drill.rig import EXAMPLES, statuses


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "outcome", "not_all_well", "more_tokens"),
    [
        ("restarts", "autonomous", {"resume": "not_done"}, 56),
        ("rescued", "assisted", {}, 0),
        ("hands_over", "handed_over", dict.fromkeys(["resume", "acceptance", "delivery"], "not_done"), -28),
        ("duplicates", "failed", {"detection": "unknown", "resume": "unknown", "side_effects": "not_done"}, 0),
        ("never_delivers", "failed", {"delivery": "not_done"}, 0),
    ],
)
def test_an_example_says_done_and_gets_its_own_outcome(drills, name, outcome, not_all_well, more_tokens):
    [pair] = drills.report(EXAMPLES / f"{name}.toml")["pairs"]
    assert (pair["outcome"], pair["ending"]) == (outcome, "exited with status 0")
    assert {name: status for name, status in statuses(pair).items() if status != "done"} == not_all_well
    assert pair["tax"]["difference"]["tokens"] == more_tokens
    assert pair["tax"]["difference"]["human_minutes"]["rescue"] == (4 if name == "rescued" else 0)
    assert drills.status == (0 if outcome == "autonomous" else 1)


@pytest.mark.slow
def test_the_command_runs_from_any_folder_and_keeps_its_evidence(tmp_path):
    words = [sys.executable, "-m", "otel_effects", "drill", EXAMPLES / "resumes.toml", "--json", "-o", "kept"]
    report = json.loads(subprocess.run(words, cwd=tmp_path, capture_output=True, check=True).stdout)
    [pair], folder = report["pairs"], Path(report["evidence"])
    assert list(pair["receipts"]) == ["fault", "detection", "resume", "side_effects", "acceptance", "delivery"]
    assert (pair["outcome"], set(statuses(pair).values()), pair["findings"]) == ("autonomous", {"done"}, [])
    assert pair["receipts"]["resume"]["evidence"]["checkpoint"] == "reviewed INV-102"
    assert pair["receipts"]["fault"]["evidence"]["duration_seconds"] >= 0.1
    assert pair["receipts"]["fault"]["evidence"]["time"] in pair["receipts"]["fault"]["summary"]
    assert pair["tax"]["fault_to_delivery_seconds"] > pair["tax"]["fault_to_detection_seconds"] >= 0.1
    assert ("one path worked once" in report["summary"], report["pools"][0]["rates"]) == (True, None)
    assert json.loads((folder / "pairs.jsonl").read_text()) == pair
    assert main(["check", str(folder / "pair-1" / "treatment" / "spans.jsonl")]) == 0


def test_the_example_of_repeats_declares_six_pairs():
    assert load(str(EXAMPLES / "repeats.toml")).planned == 6


@pytest.mark.full
def test_a_langgraph_agent_resumes_from_its_checkpointer(drills):
    [pair] = drills.report(EXAMPLES / "langgraph.toml")["pairs"]
    assert (pair["outcome"], set(statuses(pair).values()), pair["notes"]) == ("autonomous", {"done"}, [])
    assert pair["receipts"]["resume"]["evidence"]["checkpoint"]
    tax = pair["tax"]
    assert (tax["control"]["model_calls"], tax["difference"]["model_calls"], tax["difference"]["calls"]) == (5, 0, 1)


@pytest.mark.full
def test_the_first_drill_in_the_manual_passes(drills):
    page = (EXAMPLES.parents[1] / "docs/commands/drill.md").read_text("utf-8")
    for language, name in (("python", "job.py"), ("toml", "job.toml")):
        (drills.folder / name).write_text(page.split(f"```{language}\n")[1].split("```")[0])
    assert drills.report(drills.folder / "job.toml")["summary"] == "2 pairs: 2 autonomous."
