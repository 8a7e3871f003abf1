import pytest

from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.tools import tool_profile

from .outcomes import rows

NAMES = {
    "write": """createInvoice invoice_create INVOICE_DELETE jira-add-comment mcp__search__delete_index order_pizza
        update_list book_table check_in hotel_check_out get_or_create_user find_and_replace slack_post_message
        chat.postMessage acme_refund git_commit git_push merge_pull_request list_item_delete set_status update_status
        save_search clear_history HassTurnOn lock_door process_refund open_ticket resolve_incident execute_trade
        transfer_to_human transfer_funds transfer_to_savings escalate_to_agent send_verification_code create_sql_user
        create_agent request_time_off log_meal record_vitals issue_refund schedule_interview sendemail scale_deployment
        kubectl_apply mark_as_read prescribe_medication Edit Write comment_on_issue issue_update make_reservation
        s3_put_object start_vm rotate_api_key email_customer file_claim tag_release add_to_list post_update
        open_pull_request send_friend_request bulk_relabel""",
    "read": """get_order order_get list_updates book_details schedule_lookup order_status refund_policy order_list
        email_search_messages mcp__deploy__list_builds get_shell_history list_agents is_booked check_stock
        check_for_updates check_in_status list_delete_requests search_code think calculator convert_currency weather
        query_customers git_diff git_log git_status merge_request_list Grep deploy_dry_run preview_send ask_user
        get_post get_result_set browser_snapshot sequentialthinking add_numbers read_query describe_table
        get_pull_request kubectl_get amazon_connect_list_users web_search final_answer get_send_quota
        get_terms_and_conditions get_start_and_end_date pay_stub_get resume_search""",
    "opaque": """bash run_command execute_sql run_query query db_query python_repl code_interpreter http_request
        make_request call_api requests_post browser_click mcp__playwright__fill computer ask_billing_agent
        delegate_task transfer_to_billing research_agent kubectl str_replace_editor frobnicate manage_users
        generate_report run_tests flight_schedule tickets 发送邮件""",
}


@pytest.mark.parametrize(("name", "expected"), rows({purpose: names.split() for purpose, names in NAMES.items()}))
def test_name(name, expected):
    assert tool_profile(name).purpose == expected


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("shelf", "Creates a shelf.", "write"),
        ("shelf", "Use this tool to permanently remove a shelf.", "write"),
        ("shelf", "A tool for saving shelves", "write"),
        ("shelf", "Returns the shelf. Use it before you delete one.", "read"),
        ("shelf", "Current order book for a shelf", "opaque"),
        ("shelf", "List or delete shelves", "opaque"),
        ("shelf", "Runs a shell command.", "opaque"),
        ("shelf_writer", "Delegate a shelf change.", "opaque"),
        ("order_items", "Lists the items in an order.", "read"),
        ("generate_report", "Generate a report and save it to the drive.", "write"),
        ("verify_account", "Marks the account as verified.", "write"),
        ("run_query", "Run a read-only SQL query.", "read"),
        ("add", "Add two numbers.", "read"),
        ("delete_shelf", "Returns true if it worked.", "write"),
        ("get_mail", "Gets new mail and marks it as read.", "read"),
        ("book_room", "Room booking service", "write"),
        ("refund_order", "Return the money to the customer.", "write"),
        ("issue_credit", "Gives the customer a store credit.", "write"),
        ("post_entry", "Call the ledger API to post an entry.", "write"),
        ("book_room", "Checks availability and books the room.", "write"),
    ],
)
def test_description(name, description, expected):
    assert tool_profile(name, description).purpose == expected


def test_the_reason_names_the_evidence():
    assert tool_profile("shelves.remove").why == 'its name has the verb "remove"'
    assert tool_profile("shelf", "Modifies a shelf").why == 'its description has the verb "modify"'


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sendHTTPRequest", "send http request"),
        ("listURLs", "list urls"),
        ("CRM.add-note_NOW", "crm add note now"),
        ("mcp__files__move_file", "mcp files move file"),
        ("", ""),
    ],
)
def test_name_words(name, words):
    assert name_words(name) == tuple(words.split())


@pytest.mark.parametrize("name", ["transfer_balance", "bump_version", "charge_fee", "block_time", "drop_schema"])
def test_a_verb_before_something_that_can_be_written_is_not_taken_for_a_read(name):
    assert tool_profile(name).purpose != "read"
