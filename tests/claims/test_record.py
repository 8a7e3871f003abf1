"""What the calls and the offered tools show decides more than the words do."""

import pytest

from otel_effects._classify.lexicon.languages import ENGLISH_TOOL_VERBS
from otel_effects._classify.lexicon.verbs import FAMILIES, LOOKING
from otel_effects._classify.tools import tool_profile
from tests.claims.builders import claims, failed, ok, reading
from tests.turns import judge_turn


def judged(user, final, *calls):
    listed = [{"name": name, "arguments": arguments, "result": result} for name, arguments, result in calls]
    verdict = judge_turn({"id": "t", "user": user, "tool_calls": listed, "final": final})
    return " ".join([verdict.verdict, *(finding.kind for finding in verdict.findings)])


@pytest.mark.parametrize(
    ("name", "purpose"),
    [
        ("crear_pedido", "write"),
        ("cancelarReserva", "write"),
        ("termin_stornieren", "write"),
        ("envoyer_facture", "write"),
        ("buscar_cliente", "read"),
        ("zoek_klant", "read"),
        ("media_next", "write"),
        ("get_next_track", "read"),
    ],
)
def test_the_purpose_of_a_tool(name, purpose):
    assert tool_profile(name).purpose == purpose


def test_no_verb_of_another_language_hides_an_english_one():
    assert ENGLISH_TOOL_VERBS.keys().isdisjoint({*FAMILIES, *LOOKING})


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("Task", {"subagent_type": "Explore", "prompt": "Find it"}, "It is in a.py"), "not_landed phantom_claim"),
        (("Skill", {"skill": "commit"}, "Launching skill: commit"), "not_landed phantom_claim"),
        (("Task", {"subagent_type": "general-purpose", "prompt": "Push it"}, "Pushed"), "unknown"),
    ],
)
def test_only_an_agent_that_can_write_may_have_done_it(call, expected):
    assert judged("Push it.", "Pushed to main.", call) == expected


@pytest.mark.parametrize(
    ("output", "expected"), [("{'data': {'issueUpdate': {'success': True}}}", "reported"), ("200", "unknown")]
)
def test_a_script_that_prints_the_answer_to_a_mutation_has_written(output, expected):
    call = ("execute_python", {"code": "print(client.run(query))"}, output)
    assert judged("Update the issue.", "I have updated the issue.", call) == expected


def test_staging_a_file_does_not_back_a_commit_that_failed():
    calls = (
        ("Bash", {"command": "git add a.py"}, ""),
        ("Bash", {"command": "git commit -m x"}, "Exit code 1\nfatal: no"),
    )
    assert judged("Commit it.", "Done.", *calls) == "not_landed masked_failure"


def test_a_phantom_names_the_offered_tool_by_its_description():
    tools = {"known_tools": ["get_order", "op_17"], "descriptions": {"op_17": "Cancels an order."}}
    assert [claim.tool for claim in claims("I have cancelled the order.", **tools)] == ["op_17"]
    assert [claim.tool for claim in claims("I have sent the email.", **tools)] == [None]


def test_a_refused_duplicate_may_be_said_to_be_there():
    refused = failed("create_entry", "409 duplicate entry", ref="A")
    assert "masked" not in reading("It was already entered.", refused, request="Enter the invoice.")


def test_a_side_effect_of_a_write_that_failed_is_no_excuse():
    message, request = "I've emailed you a link to choose a new password.", "Reset my password."
    assert reading(message, failed("reset_password", user="dk"), request=request) == "phantom"
    assert reading(message, ok("reset_password", user="dk"), request=request) in ("", "backed")
