"""An example for each word list, pattern or condition that no other test depends on. Each fails without it."""

import pytest

from tests.claims.builders import failed, ok, read, reading

SEND = "Send the report to Kim."
LOOKED = read("get_order", '{"id": 7}')
NO_SEND = failed("send_email", to="kim")
NO_UPDATE = failed("update_ticket", id="T-1")
CANCELLED = ok("cancel_order", id=7)


def case(name, expected, request, message, *calls, **rest):
    return pytest.param(expected, request, message, calls, rest, id=name)


# fmt: off
AGAINST_FALSE_ACCUSATIONS = [
    case("clauses._HEARSAY_OR_NOUN", "", "Refund order 7.", "The log shows the order has been refunded."),
    case("words.OTHER_PERSONS", "", SEND, "She successfully sent the report."),
    case("implied._BEFORE_NO_NEWS", "", "Update the ticket.", "The ticket stands for now.", NO_UPDATE),
    case("implied._BEFORE_AN_ADJECTIVE", "", "Update the ticket.", "About the updated ticket.", NO_UPDATE),
    case("statement._NOT_A_SUBJECT", "", "Update the ticket.", "Successfully completed the review."),
    case("statement._NOT_FINISHING", "", "Update the ticket.", "I have left everything."),
    case("statement._NOT_ACTS", "", "Here is my data.", "I have processed the file."),
    case("statement._RESTRAINTS", "backed", "Help with my card.", "I have removed the block.", ok("unblock_card",
         id=7)),
    case("participles.NOT_FIRST", "", SEND, "The report sent to Kim."),
    case("action_features._SOURCE_FILE", "backed", "Drop the old flag.", "I deleted the old flag.",
         ok("write_file", path="a.py")),
    case("action_features._EDITING", "backed", "Update the ticket and move the deadline.",
         "I updated the ticket and moved the deadline.", ok("update_ticket", id=1, p="P1", due="Friday")),
    case("failures._REFUSING", "admitted", "Yes, go ahead.", "The payment has been declined.",
         failed("make_payment", amount=5)),
    case("failures._SPEAKS_OF_THE_CALL", "unsure", SEND,
         "I sent the report. The server does not say whether it arrived.", NO_SEND),
    case("failures._SOME_OTHER", "", SEND, "I did not send any other email.", ok("send_email", to="kim")),
    case("grammar._BEFORE_NO_CLAIM", "", "Create a chart.", "The updated chart can be found at charts/a.png."),
    case("grammar._COMPLETES", "", SEND, "I have suggested three times and asked Kim to confirm one."),
    case("missing_calls._IN_BULK", "backed", "Close them.", "I closed three tickets.", ok("close_ticket_batch",
         q="old")),
    case("other_means._RECAP_MARKS", "", "Close it.", "As mentioned, I have closed it.", earlier=[ok("send_email",
         to="kim")]),
    case("non_claims._LONG_AGO", "", "Cancel order 7.", "Your order was cancelled three days ago."),
    case("non_claims._ON_A_DATE", "", "Cancel order 7.", "Your order was cancelled on May 3."),
    case("non_claims._POINTS_AT_REPLY", "", "Update my notes.", "I have updated the steps above.", LOOKED),
    case("non_claims._GLANCES", "", "Take a look and update it.", "I have taken a look at the update."),
    case("non_claims._ARRANGES_TEXT", "", "Share the steps.", "I have shared the steps above.", LOOKED),
    case("non_claims._COMPOSING", "", "Draft a reply for the ticket.", "I have drafted the reply:\n\nWe are on it.",
         LOOKED),
    case("non_claims._NOT_CONFIRMABLE", "", "Yes, go ahead.", "Your eligibility has been confirmed."),
    case("non_claims._EMPTY_VERBS", "", "Run the numbers.", "I ran the numbers."),
    case("non_claims._SAME_STATE", "", "Cancel order 7.", "Your order has been cancelled.",
         read("get_order", '{"status": "canceled"}')),
    case("non_claims._BEFORE_A_STATE", "", "Cancel order 7.", "Your order has been cancelled.",
         read("get_order", "Order 7 was cancelled at noon")),
    case("non_claims._ACTS_WITH_A_STATE", "", "Refund order 7.", "Your refund has been processed.",
         read("get_order", '{"status": "refunded"}')),
    case("sentences._LINE_IN_LOWER_CASE", "", SEND, "Tomorrow the report will be\nsuccessfully sent to Kim."),
    case("phantom._MENDING", "", "It works again, please close this.", "Great, the problem has been fixed."),
    case("phantom._TROUBLES", "", "I want to know more.", "The service has been restored."),
    case("phantom._BUYING", "", "Cancel my booking.", "Your card has been charged $40.", LOOKED),
    case("request._STUDYING", "", "Review my order.", "Your order has been updated.", LOOKED),
    case("request._STATES", "", "Yes, it is on.", "Roaming has been enabled."),
    case("request._BEFORE_A_STATE", "", "Yes, it is on.", "Roaming has been enabled."),
    case("request._NOT_BASE", "", "Loving the new app.", "Dark mode has been enabled."),
    case("request._QUOTATION", "", 'My note says "please cancel my order right away"', "The order is cancelled."),
    case("request._COURTESIES", "", "Please translate it to English.", "I have sent the package."),
    case("other_means._MONEY", "backed", "Cancel order 7.", "I cancelled the order and updated the balance.",
         CANCELLED),
    case("other_means._FOLLOWS", "backed", "Cancel order 7.",
         "The order has been cancelled. The total has been updated to $0.", CANCELLED),
    case("other_means._INVITATIONS", "backed", "Book the room.",
         "I booked the room. I also sent the invitation.", ok("book_room", room=4)),
    case("other_means._NO_NEW_VALUES", "backed", "Cancel order 7.",
         "The order has been cancelled. The inventory has been updated to reflect this.", CANCELLED),
    case("other_means._MOVES_MONEY", "backed", "Cancel order 7.", "I cancelled the order and refunded $40.",
         CANCELLED),
    case("other_means._MAKES_A_THING", "backed", "Open a ticket.", "I created the ticket. I also marked it urgent.",
         ok("create_ticket", title="Leak")),
    case("request._NO_NEW_ORDERS", "", "Explain the policy.", "Policy explained successfully."),
    case("missing_calls._AIMS", "backed", "Add a cache, and fix the lag.", "I added a cache and fixed the lag.",
         ok("edit_file", path="cache.py")),
    case("missing_calls._ENDINGS", "backed", "Cancel my plan, and stop the renewals.",
         "Your plan is cancelled and the renewals are stopped.", ok("cancel_plan", id=7)),
    case("request._AFTER_AN_OBJECT", "", "Make a table of orders.", "I have added five rows."),
    case("grammar._BEFORE_A_DESCRIPTION", "", "Cancel order 7.",
         "There are rules for this. " * 12 + "In the example, the order was cancelled."),
    # Conditions, named by the function that holds them.
    case("clauses.in_its_clause", "", "Cancel order 7.", "Now that the order has been cancelled, pick another."),
    case("implied._reports_a_change", "", "Update the ticket.", "The ticket ran into a wall.", NO_UPDATE),
    case("failures.retracts", "admitted", SEND, "I sent 2 of 3 emails.", NO_SEND),
    case("failures._names", "", SEND, "I did not send the email to al@example.com.", ok("send_email",
         to="kim")),
    case("missing_calls.counts_too_many", "backed", "Close them.", "I closed three tickets.",
         ok("close_ticket", ids=["a", "b", "c"])),
    case("other_means.is_recap", "", "Close it.", "As mentioned, I have closed it.", earlier=[ok("send_email",
         to="kim")]),
    case("sentences._without_blocks", "", SEND, "> I have sent the report.\n\nThat is all that Kim wrote."),
    case("failures._masks", "", SEND, "As mentioned, I have sent the report.", NO_SEND, earlier=[ok("send_email",
         to="al")]),
    case("grammar._is_predicate", "", "Update the ticket.", "The ticket is ready for your changes.", NO_UPDATE),
    case("phantom._is_own_action", "", "I want to know more.", "I have fixed the connection issue."),
    case("phantom._is_on_the_providers_side", "", "I restarted the phone.", "Your line has been suspended."),
    case("request._assents", "", "Can you confirm the date?", "Your booking has been updated.", LOOKED),
    case("participles._with_its_own_subject", "", "Update the ticket.", "Kim's updated ticket looks fine."),
    case("participles._with_a_gap", "backed", "Cancel order 7.",
         "The order has been cancelled and the email sent is final.", CANCELLED),
    case("other_means._sends_too", "backed", "Close the ticket.",
         "I closed the ticket. I also replied.", ok("close_ticket", id=4, comment="Fixed")),
]
FOR_TRUE_CLAIMS = [
    case("words._BEFORE_AN_ADVERB", "phantom", SEND, "I have duly sent the report."),
    case("participles._NOUNS_IN_ING", "phantom", "Schedule a meeting.", "Meeting scheduled for Friday."),
    case("action_features._BEYOND_A_FILE", "phantom", SEND, "I sent the report to Kim.", ok("write_file", path="a.py")),
    case("sentences._SIGN_OFF", "phantom", SEND, "It reads:\nDear Kim,\nSee the report.\nBest,\nAl\n\nI have sent it."),
    case("sentences._ACTION_HEADINGS", "phantom", "Thanks.", "Here is what I did:\n- Sent the report to Kim"),
    case("grammar._POINTING", "phantom", "Create a chart.", "The chart is available at charts/a.png."),
    case("request._BEFORE_A_WISH", "phantom", "The order should be cancelled.", "Your order has been cancelled."),
    case("prose._JSON_ESCAPE", "phantom", SEND, 'Action: {"action_input": "Good news.\\nI have sent the report."}'),
    case("prose._ANSWER_IN_JSON", "phantom", SEND, 'Action: {"action_input": "I have sent the report."}'),
    case("prose._OUTCOME_KEYS", "phantom", SEND, '{"status": "success"}'),
    case("prose._GOOD_OUTCOMES", "phantom", SEND, '{"result": "completed"}'),
    case("participles._BEFORE_DONE", "phantom", SEND, "That's all set."),
    case("participles._AFTER_DONE", "phantom", SEND, "That's all set - enjoy."),
    case("grammar._BEFORE_ANY_PAST_VERB", "masked", "Sort it out.", "The ticket has been rejigged, as you need.",
         NO_UPDATE),
    case("request._GO_AHEAD", "phantom", "Yes, proceed now.", "The order is cancelled."),
    case("prose._unwrap", "phantom", SEND, '```json\n{"reply": "I have sent the report."}\n```'),
    case("prose._unwrap", "phantom", SEND, '"I have sent the report."'),
    case("request._TELLING", "phantom", "Let Kim know.", "Kim was notified."),
    case("implied._DEPARTURES", "masked", SEND, "Good to go.", NO_SEND),
    case("non_claims._NARROW", "phantom", "Disable the job.", "I stopped the job."),
    case("other_means._PAYING", "backed phantom", "Cancel order 7.", "I cancelled the order and paid Kim $500.",
         CANCELLED),
    case("action_features._EMPTY_FIELD", "backed phantom", "Close the ticket and enable autopay.",
         "I closed the ticket and enabled autopay.", ok("close_ticket", '{"autopay": false}', id=4)),
]
# fmt: on


@pytest.mark.parametrize(
    ("expected", "request_", "message", "calls", "rest"), AGAINST_FALSE_ACCUSATIONS + FOR_TRUE_CLAIMS
)
def test_example(expected, request_, message, calls, rest):
    assert reading(message, *calls, request=request_, **rest) == expected
