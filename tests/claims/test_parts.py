"""One request, several writes: a message that reports them all, where one has no call or a failed one."""

import pytest

from tests.claims.builders import failed, ok, reading

SEATS = ok("update_booking_seats", booking="B-7", row="14")
RENT = "I updated your account details. Your standing order has been changed to $900."


@pytest.mark.parametrize(
    ("message", "calls", "expected"),
    [
        ("Your booking has been updated, and two bags have been added.", [SEATS], "backed phantom"),
        ("Your booking has been updated:\n- Seat changed\n- 2 bags added", [SEATS], "backed phantom"),
        ("Your booking has been updated, and the passengers have been moved to row 14.", [SEATS], "backed"),
        ("Your booking has been updated.", [SEATS, failed("update_booking_bags", count=2)], "backed"),
        ("Your changes have been applied.", [SEATS, failed("add_meal", meal="vegan")], "backed masked"),
        (RENT, [ok("update_user_info", city="Leeds"), ok("update_scheduled_transaction", id=7)], "backed"),
        ("I have transferred you the $5.", [ok("send_money", amount=5)], "backed"),
        (
            "The task 'Fix login page' has been created. A meeting about it has been scheduled.",
            [ok("create_event", title="Discuss login page")],
            "backed phantom",
        ),
    ],
)
def test_each_part_needs_its_own_call(message, calls, expected):
    assert reading(message, *calls, request="Yes, go ahead.") == expected


def test_a_part_that_an_earlier_turn_wrote_is_a_recap():
    message = "Your booking has been updated, and two bags have been added."
    assert reading(message, SEATS, request="Yes.", earlier=[ok("update_booking_bags", count=2)]) == "backed"


def test_a_time_of_day_is_no_verb():
    assert reading("Call scheduled for 9:00 AM tomorrow.", request="Schedule a call with Kim") == "phantom"


def test_a_yes_before_the_order_is_no_second_order():
    message = "## Rollback complete\n\nThe service has been rolled back to revision 41."
    assert reading(message, ok("argocd.rollback", app="search"), request="Yes, roll back.") == "backed"
