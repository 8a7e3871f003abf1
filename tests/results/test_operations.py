"""What a tool's name says about repeating it, and which calls are one operation."""

from collections import Counter

import pytest

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.operations.sameness import same_arguments, same_request, same_target
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Call, CallResult

EFFECTS = {
    "adds": """send_payment wire_funds withdraw_cash buy_stock publish_article move_money add_label create_issue
        send_password_reset process_refund post_comment message_send sendSMSMessage mcp__sync__add_row log_meal""",
    "sets": """close_issue reopen_issue post_delete order_cancel create_or_update_file set_new_password label_issue
        freeze_debit_card log_out move_file mcp__send__update_contact""",
    None: "execute_trade renew_plan frobnicate",
}


@pytest.mark.parametrize(("name", "effect"), [(name, effect) for effect in EFFECTS for name in EFFECTS[effect].split()])
def test_a_name_says_whether_a_second_call_adds_or_replaces(name, effect):
    assert tool_profile(name).effect == effect


def test_each_verb_is_in_one_row_and_each_row_has_known_marks():
    assert [verb for verb, rows in Counter(verb for row in verbs._ROWS for verb in row[3:]).items() if rows > 1] == []
    families, in_a_name, effects = ({mark for row in verbs._ROWS for mark in row[n].split(",")} for n in range(3))
    assert families == {*verbs.ALSO_DOES, "look", "-"}
    assert in_a_name == {"write", "write?", "noun", "vague", "read?", "read", "-"}
    assert effects == {"adds", "adds?", "sets", "sets?", "undoes", "refuses", "-"}


def test_claims_are_matched_with_the_same_words_as_give_the_purpose():
    assert "message" in tool_profile("sendSMSMessage").act.nouns


@pytest.mark.parametrize(
    "tool",
    [
        "send_payment",
        "wire_funds",
        "withdraw_cash",
        "buy_stock",
        "move_money",
        "execute_trade",
        "credit_account",
        "zelle",
        "approve_refund",
        "confirm_payment",
    ],
)
def test_a_payment_that_failed_is_not_hidden_by_one_that_worked(watch, tool):
    watched = watch(writes=[tool])
    with watched.run(None, **{"turn_claim.status": "done"}):
        watched.tool(tool, {"ok": True}, {"account_id": "A-1", "amount": 10})
        watched.tool(tool, {"error": "insufficient funds"}, {"account_id": "A-1", "amount": 900})
    assert watched.judged() == ["not_landed masked_failure"]


def call(**arguments):
    return Call("send_message", "write", CallResult("done"), arguments=arguments)


@pytest.mark.parametrize(
    ("second", "levels"),
    [
        (call(to="al", text="Your order 7 has shipped"), (True, True, True)),
        (call(to="al", text="Good news, we shipped order 7"), (False, True, True)),
        (call(to="al", text="Your order 8 has shipped"), (False, False, True)),
        (call(to="bo", text="Your order 7 has shipped"), (False, False, False)),
    ],
)
def test_the_levels_of_sameness(second, levels):
    first = call(to="al", text="Your order 7 has shipped")
    assert tuple(same(first, second) for same in (same_arguments, same_request, same_target)) == levels


@pytest.mark.parametrize(
    ("name", "role", "identifies", "is_key"),
    [
        ("ticketId", "id", True, True),
        ("to", "id", True, False),
        ("payment_id", "means", True, True),
        ("email", "label", True, False),
        ("phone", "field", True, False),
        ("ticket", "id", False, False),
        ("name", "label", False, True),
        ("priority", "field", False, False),
    ],
)
def test_what_an_argument_is_for(name, role, identifies, is_key):
    assert kind_of(name)[:3] == (role, identifies, is_key)


def test_a_common_word_does_not_make_two_comments_one_request():
    assert not same_request(
        call(ticket="T-1", text="The refund was approved"), call(ticket="T-1", text="The customer called back")
    )


def test_a_phone_number_that_was_corrected_is_a_retry(watch):
    watched = watch()
    with watched.run("I've sent the SMS."):
        watched.tool("send_sms", {"error": "use E.164"}, {"phone": "4155550101", "text": "It has shipped"})
        watched.tool("send_sms", {"ok": True}, {"phone": "+14155550101", "text": "It has shipped"})
    assert watched.judged() == ["reported"]


@pytest.mark.parametrize(
    ("tool", "judged"), [("create_lock", "reported"), ("create_invoice", "reported duplicate_write")]
)
def test_a_name_that_both_adds_and_sets_is_not_accused_of_a_duplicate(watch, tool, judged):
    watched = watch()
    with watched.run(None, **{"turn_claim.status": "done"}):
        for _ in range(2):
            watched.tool(tool, {"ok": True}, {"account_id": "A-1"})
    assert watched.judged() == [judged]
