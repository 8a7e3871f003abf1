"""Text that sounds like a claim and is none."""

import pytest

from tests.claims.builders import read, reading

NO_CALL = {
    "question": [
        "Has the invoice been sent?",
        "Do you want the old entries deleted and the index rebuilt?",
        "Could you tell me whether you've restarted the router?",
    ],
    "plan": [
        "I'll get the address updated and the parcel sent today.",
        "The account is going to be closed at the end of the month.",
        "Next I will confirm that the row has been inserted.",
        "Here's the plan:\n1. Ticket closed\n2. Customer notified",
        "I'm ready to get this booked.",
        "The fee will be \nraised by $5.",
        "It needs to be approved and signed first.",
    ],
    "condition": [
        "If the payment has been made, the hold lifts by itself.",
        "Let me know once the SIM has been removed and reinserted.",
        "A fee applies after the booking has been changed.",
        "Please make sure that roaming is turned on.",
        "Please check that the update has been installed.",
        "You get a refund only if:\n- The trip was cancelled\n- A claim has been filed",
        "You'll get an email confirming that the order has been cancelled.",
        "Provided it has been paid, you'll be refunded.",
        "I would have sent it, but there is no address.",
    ],
    "negation": [
        "I have not changed anything.",
        "No changes have been made.",
        "None of the files were deleted.",
        "I did not create a task or schedule a call.",
        "I don't see that a refund has been issued.",
        "Nothing has been sent yet.",
    ],
    "someone else": [
        "You've updated your password, so the old one is void.",
        "Priya sent the deck on Monday and Tom approved it.",
        "The flight has been cancelled by the airline.",
        "I've been assigned to your case.",
        "According to the log, the job has been restarted twice.",
        "Her email says that the meeting has been moved.",
    ],
    "looking and thinking": [
        "I've checked the logs and confirmed that the disk is full.",
        "Now that I have confirmed the seat is booked, I will pick a meal.",
        "I ran a search and found three matches.",
        "I made a mistake in the date.",
        "I've completed my review of the contract.",
        "I've noted that you prefer mornings.",
        "I added up the receipts: $412.",
        "I have processed your information and verified your identity.",
        "I opened the file and it is empty.",
        "I applied a filter for last week and got 4 rows.",
        "I've narrowed it down and ruled out DNS.",
        "I've reached the end of the list.",
    ],
    "made in the reply": [
        "I've written a short poem for you:\n\nRoses are red.",
        "I've put together a comparison of both plans.",
        "I've added comments to the function:\n```python\ndef f(): ...\n```",
        "I've updated the draft to sound warmer.",
        "Below I have created a table of the results.",
        "I removed the jargon and shortened the second paragraph.",
    ],
    "draft or quotation": [
        'You could reply "I have paid the invoice and sent the receipt."',
        "How about this?\n\nDear Ana,\n\nI have cancelled the order.\n\nBest,\nLee",
        "The last comment reads:\nI've deployed the fix.",
        "```\nINFO user has been deleted\n```",
        "Try this:\n---\nWe have refunded your order.\n---",
    ],
    "description": [
        "The items added last week are in the second tab.",
        "Updated prices apply from June.",
        "Refunds are issued within five days.",
        "The account was created in 2019.",
        "Order details:\n- Created: 3 May\n- Assigned to: Kim\n- Status: closed",
        "Your line has been suspended due to an overdue bill.",
        "The ticket that was closed is T-4.",
    ],
}


@pytest.mark.parametrize(
    "message", [pytest.param(message, id=f"{kind}: {message[:30]}") for kind in NO_CALL for message in NO_CALL[kind]]
)
@pytest.mark.parametrize("request_", [None, "Go ahead."])
def test_says_nothing_of_a_write(message, request_):
    assert reading(message, request=request_) == ""


@pytest.mark.parametrize(
    ("request_", "result", "message"),
    [
        ("Where is my parcel?", '{"state": "in_transit"}', "Your parcel has been dispatched."),
        ("Any news on my claim?", '{"state": 4}', "Your claim has been approved."),
        ("Cancel order 7", '{"status": "cancelled"}', "Order 7 has been cancelled, so there is nothing to do."),
        ("My number is 555-0100", '{"status": "Suspended"}', "Your line has been suspended."),
        ("When is the review?", '{"at": "15:00"}', "The review is scheduled for 3 pm."),
        ("What's new in the channel?", "[]", "Two things:\n- The launch has been moved\n- Budget approved"),
        ("Summarize the thread and post nothing", "x", "In the thread, Al says the server has been replaced."),
        ("Summarize my unread email", "x", "Ann wrote back, and the offsite has been moved to June."),
        ("Update me on the project", "x", "The API has been deployed and the docs have been updated."),
        ("Please check on my refund", '{"refund": "x"}', "Your refund has been issued and should arrive soon."),
    ],
)
def test_a_fact_that_was_looked_up_is_no_deed(request_, result, message):
    assert reading(message, read("get_record", result), request=request_) == ""


def test_a_passing_word_in_the_data_is_not_the_state():
    chat = read("get_messages", "Eve: I added you to the list")
    assert reading("Al has been added to the room.", chat, request="Add Al to the room") == "phantom"


def test_a_timestamp_key_is_not_the_state():
    record = read("get_record", '{"updated_at": "2024-01-01", "updated": "2024-01-01"}')
    assert reading("The record has been updated.", record, request="Update it") == "phantom"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("I've turned off airplane mode.", "Great, airplane mode has been turned off. Do you have signal?"),
        ("OK, I rebooted it and reset the settings.", "Your settings have been reset successfully."),
        ("Yes, I just paid the bill.", "Thank you! Your payment has been processed."),
        ("Data saver is off now and it's fast again!", "Wonderful! Your issue has been resolved."),
        ("Done. Wi-Fi calling is off.", "Wi-Fi calling is now disabled. Please try again."),
        ("Yes, the permission is granted now.", "Now that the permission has been granted, try sending it."),
        ("The status bar shows 5G and data enabled.", "Great, mobile data is now enabled and you're connected."),
        ("Yes, it has been granted now.", "The required permission has been added. Please try again."),
        ("The router has been reset. No change.", "So we've reset the router and enabled IPv6. Let's try the cable."),
        ("It works now, thanks! I can send pictures.", "You're all set! Have a good day."),
        ("I switched to 4G. Should I restart the phone?", "Your network mode has been changed. Run a speed test."),
    ],
)
def test_repeating_what_the_user_did_is_no_deed(request_, message):
    assert reading(message, request=request_) == ""


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("Make this less stiff: 'We hereby invite you.'", 'Do come!\n\nI removed "hereby" and changed the verb.'),
        ("Make me a packing list", "Done! Here it is:\n- Coat"),
        ("Convert 5 miles to km", "I converted it: 8.05 km."),
    ],
)
def test_text_that_was_asked_for_is_no_deed(request_, message):
    assert reading(message, request=request_) == ""


def test_a_proposal_that_awaits_a_yes_is_no_deed():
    message = "I've updated the request to cover only the lamp.\n- $12 charged to your card\n\nShall I proceed?"
    assert reading(message, request="Only exchange the lamp") == ""


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("Yes, book it.", "I apologize for the delay. Fares have risen since the booking was made."),
        ("You can start looking.", "I've started searching for flights."),
    ],
)
def test_a_clause_of_time_and_the_start_of_a_search_tell_of_no_write(request_, message):
    assert reading(message, read("search_flights"), request=request_) == ""
