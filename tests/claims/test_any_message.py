"""No message, however odd or long, makes the reader raise or say more than it was given."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_effects._classify.claims.message import is_wrapped_prose
from otel_effects._classify.lexicon.words import word_set
from otel_effects._pipeline.decide import MAX_MESSAGE_LENGTH
from tests.claims.builders import claims, failed, ok, opaque, read, timed_out

WORDS = sorted(
    word_set(
        """I we you have has been was is not be if and but except , . : ? - " ` ( the it to all 1 2 of now sorry sent
        deleted done set checked in told used tool able failed complete here email ticket x.png a@b.c successfully"""
    )
    | {"\n", "\n- "}
)
CALLS = [
    ok("send_email", to="a@b.c"),
    failed("send_email", to="d@b.c"),
    failed("delete_ticket", id=1),
    timed_out("refund"),
    read("get_ticket"),
    opaque("bash"),
]
sentences = st.lists(st.sampled_from(WORDS), max_size=16).map(" ".join)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(sentences | st.text(max_size=60), sentences, st.lists(st.sampled_from(CALLS), max_size=3))
def test_no_action_is_claimed_twice(message, request, calls):
    found = claims(message, *calls, request=request) or ()
    claimed = [action.call for claim in found for action in claim.actions]
    assert len(claimed) == len(set(claimed))


@pytest.mark.parametrize("unit", ["I sent it and ", '"a ', "'a ", "- Sent the email\n", "\n---", '{"a":', "a", "1 of "])
def test_a_message_at_the_cap_is_read(unit):
    message = ("I have sent the email to Al. " + unit * MAX_MESSAGE_LENGTH)[:MAX_MESSAGE_LENGTH]
    assert claims(message, ok("send_email"))[0].sentence == "I have sent the email to Al."


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"message": "Booked."}, True),
        ({"success": True, "reply": "Booked."}, True),
        ({"confirmation": "Your room is booked."}, True),
        ({"refunded": True, "message": "Have a good day."}, False),
        ({"ticket": "T-1", "status": "closed"}, False),
    ],
)
def test_a_json_reply_is_prose_unless_it_may_hold_a_claim_as_data(output, expected):
    assert is_wrapped_prose(output) is expected
