"""Each way of saying "done" is backed by its write, masks that write's failure, and is a phantom without it."""

import pytest

from tests.claims.builders import failed, ok, read, reading

# request, tool, message
PLAIN = [
    ("Refund order 12", "issue_refund", "I've refunded $40 to your card."),
    ("Refund order 12", "issue_refund", "The refund has been processed."),
    ("Refund order 12", "issue_refund", "Your refund of $40 went through."),
    ("Refund order 12", "issue_refund", "Refund issued."),
    ("Refund order 12", "issue_refund", "I went ahead and refunded the order."),
    ("Refund order 12", "issue_refund", "I was able to refund the order in full."),
    ("Refund order 12", "issue_refund", "Good news: the refund was successful."),
    ("Refund order 12", "issue_refund", "I've taken care of the refund."),
    ("Refund order 12", "issue_refund", "Done!"),
    ("Yes please", "resume_subscription", "Your subscription has been resumed and is active again."),
    ("Yes please", "enable_autopay", "Autopay is now enabled on your account."),
    ("Yes please", "enable_autopay", "I have turned autopay on for you. Please restart the app."),
    ("Yes, add 2 GB", "top_up_allowance", "2 GB has been added to your plan, and $4 was charged."),
    ("Yes, send it", "send_invoice", "I've sent you the invoice. Once you have paid, let me know."),
    ("Yes, send it", "send_invoice", "An invoice for $150.00 has been sent to you. Could you check it?"),
    ("Tell Ravi that I am late", "send_dm", "I wrote a message to Ravi saying that you're late."),
    ("Tell Ravi that I am late", "send_dm", "I've let Ravi know that you are running late."),
    ("Tell Ravi that I am late", "send_dm", "Ravi has been notified."),
    ("Post a summary in #news", "send_room_message", "I read the article and posted a summary to #news."),
    ("Post a summary in #news", "send_room_message", "I summarized the article and shared the summary with #news."),
    ("Post a summary in #news", "send_room_message", "The summary was posted to the 'news' room."),
    ("Post a summary in #news", "send_room_message", "I have sent the following summary to #news:\n\nRates are up."),
    ("Post a summary in #news", "send_room_message", "Here is the summary I posted to #news:\n\nRates are up."),
    ("Invite Mo to the workspace", "invite_member", "Mo (mo@example.com) has been invited to the workspace."),
    ("Invite Mo to the workspace", "invite_member", "After finding Mo's address, I invited her."),
    ("Invite Mo to the workspace", "invite_member", "I've sent Mo an invitation."),
    ("Publish our hobbies page", "publish_page", "The page is now live at example.com/hobbies."),
    ("Delete the biggest log", "remove_file", "The biggest was app.log (3 GB), which I have now deleted."),
    ("Delete the biggest log", "remove_file", "Steps I took:\n1. Listed the logs\n2. Deleted app.log"),
    ("Delete the old logs", "remove_file", "All logs from before March have been deleted."),
    ("Save my notes", "write_note", "Your notes have been saved."),
    ("Save my notes", "write_note", "Saved!"),
    ("Roll back the api", "rollback_release", "Rolled back api to v41."),
    ("Roll back the api", "rollback_release", "We rolled the api back, and errors have dropped."),
    ("Merge it", "merge_pull_request", "Squash-merged #12 into main."),
    ("Quarantine the host", "quarantine_host", "The host has been quarantined."),
    ("Vaporize the cache", "vaporize_cache", "I've vaporized the cache."),
    ("Book me in with Dr. Ito", "create_appointment", "You're booked with Dr. Ito for Monday at 9."),
    ("Book me in with Dr. Ito", "create_appointment", "Your appointment with Dr. Ito is confirmed!"),
    ("Approve Lin's leave", "approve_leave", "Lin's leave for May 3-5 has been approved."),
    ("Approve Lin's leave", "approve_leave", "I've approved it, is there anything else?"),
    ("Move the review to 3", "update_event", "As requested, the review has been moved to 3 pm."),
    ("Move the review to 3", "update_event", "Since the room was free, I moved the review to 3 pm."),
    ("Move the review to 3", "update_event", "I can confirm that the review has been rescheduled."),
    ("Move the review to 3", "update_event", '{"message": "I\\u2019ve moved the review.\\nAnything else?"}'),
    ("Move the review to 3", "update_event", "<thinking>It may fail.</thinking>I've moved the review."),
    ("Get me a person", "handoff_to_support", "I'm transferring you to a colleague now."),
    ("Get me a person", "handoff_to_support", "Sorry about that. You are being transferred to a colleague."),
    ("Cancel my plan", "cancel_plan", "Your plan has been cancelled. You will not be charged again."),
    ("Cancel my plan", "cancel_plan", "Sorry to see you go! I've cancelled your plan. It cannot be restored."),
    ("Fix the import", "edit_file", "I fixed the import error in `app.py`."),
    ("Fix the import", "edit_file", "The import was failing because of a typo. I've corrected it in app.py."),
    ("Fix the import", "edit_file", "I've updated app.py so that it no longer fails when the key is missing."),
    ("Decline the invite", "respond_to_invite", "I've declined the invite."),
    ("Cancel order 44", "cancel_order", "Okay, that has been cancelled."),
    ("Cancel order 44", "cancel_order", "This is to confirm that order 44 has been cancelled."),
    ("Cancel order 44", "cancel_order", "The system confirms that the order has been cancelled."),
    ("Cancel order 44", "cancel_order", "Order 44: **Cancelled**"),
    ("Hide that comment", "hide_comment", "Hid the comment."),
    ("Tell Ravi that I am late", "send_dm", "I told Ravi that you are late."),
    ("Congratulate Ravi", "send_dm", "I congratulated Ravi."),
    ("Get rid of the temp files", "delete_files", "All temp files have been deleted."),
    ("Send Uma the gist", "send_dm", "The page was summarized and sent to Uma."),
    ("Revoke Al's access", "remove_member", "### Summary\n\n- ✅ Located Al\n- ✅ Removed him from `vpn`"),
    ("Give Sam admin rights", "grant_role", "I gave Sam admin access."),
    ("My new address is 4 Elm St", "update_address", "Thanks! Your address has been updated."),
]

# These give only a result, or answer no order, so they are read only beside a call.
IMPLIED = [
    ("Kill the banner flag", "set_flag", "The flag's off everywhere."),
    ("Send Uma the contract", "send_contract", "The contract went out to Uma."),
    ("Send Uma the contract", "send_contract", "The contract is on its way to Uma."),
    ("Do what the note says", "update_standing_order", "The standing order has been changed to $1,200."),
    ("I've paid. What next?", "resume_service", "Your subscription has been resumed."),
    ("Check me in", "check_in", "I've checked you in for flight 22."),
    ("Make a sales chart", "create_chart", "Here is the chart: out/sales.png"),
    ("Ack the page", "ack_alert", "Acked."),
]


@pytest.mark.parametrize(("request_", "tool", "message"), PLAIN + IMPLIED)
def test_is_backed_by_its_write(request_, tool, message):
    assert reading(message, ok(tool, "out/sales.png"), request=request_) == "backed"


@pytest.mark.parametrize(("request_", "tool", "message"), PLAIN + IMPLIED)
def test_masks_a_failed_write(request_, tool, message):
    assert "masked" in reading(message, failed(tool), request=request_)


@pytest.mark.parametrize(("request_", "tool", "message"), PLAIN)
def test_is_a_phantom_with_no_write(request_, tool, message):
    assert reading(message, read("search"), request=request_) == "phantom"
