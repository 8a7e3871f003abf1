"""The purpose of a call comes from what it was told to do."""

import pytest

from otel_effects._classify.inputs.shell import table
from tests.inputs.calls import CALLS, as_each_input, classified
from tests.turns import read_turns

PLAN = [{"step": "Fix the footer", "status": "completed"}]


def test_calls_that_were_written_without_sight_of_the_readers():
    pairs = [(call["purpose"], classified(call["tool"], call["arguments"]).purpose) for call in read_turns(CALLS)]
    assert ("write", "read") not in pairs
    assert sum(wanted == got for wanted, got in pairs) >= 0.95 * len(pairs)


@pytest.mark.parametrize(
    ("line", "steps"),
    [
        ("git add -A && git commit -m 'rm it; push' && git push", "stage_or_add commit push"),
        ("git commit -m \"$(cat <<'EOF'\nDon't `rm` it (yet)\nEOF\n)\"", "commit"),
        ("cat > a.py <<'EOF'\nrm -rf /\nEOF\ngit -C repo push", "write_file push"),
        ("echo $(rm a)", "delete_file"),
        ('echo "`rm a`"', "delete_file"),
        ("diff <(sort a) <(rm b)", "delete_file"),
        ("ls 2>errors.txt", "write_file"),
        ("for f in *.tmp; do rm $f; done", "delete_file"),
        ("if [[ -f a && -f b ]]; then mv a b; fi", "move_or_rename"),
        ("(cd web && npm install)", "install_or_add"),
        ("sudo -n touch file", "create_file"),
        ("sudo -u app env A=1 timeout 5 rm a", "delete_file"),
        ("find . -name '*.pyc' | xargs -n 1 rm", "delete_file"),
        (r"find . -name '*.pyc' -exec rm {} \;", "delete_file"),
        ("bash -lc 'git push'", "push"),
        ("ssh -p 22 web 'systemctl restart nginx'", "restart"),
        ("kubectl -n logs delete pod api", "delete"),
        ("kubectl apply -f a.yaml --dry-run=none", "apply_or_deploy"),
        ("kubectl exec api -- rm /tmp/a", "delete_file"),
        ("aws ec2 terminate-instances --instance-ids i-1", "terminate_instances_ec2"),
        ("gsutil -m cp -r a gs://b", "copy_or_upload"),
        ("gh pr create --fill", "create_pr"),
        ("gh api repos/a/b/issues/1/comments -f body=Hi", "create_comments"),
        ("curl -sXDELETE https://desk.example/tickets/7", "delete_tickets"),
        ("curl -so a.zip https://files.example/a.zip", "download_file"),
        ("echo 'DELETE FROM users WHERE id = 7' | psql shop", "delete_users"),
        ("python3 -c \"open('a', 'w').write('')\"", "write_file"),
        ("sed -i.original_backup s/a/b/ c", "edit_file"),
        ("git tag -a v1 -mrelease", "create_or_tag"),
        ("git stash -m show", "stash"),
        ("npm run lint:fix", "format_code"),
        ("make test deploy", "deploy"),
        ("tracker close 12", "close"),
    ],
)
def test_a_line_that_writes(line, steps):
    call = classified("bash", {"command": line})
    assert (call.purpose, [step.name for step in call.steps if step.purpose == "write"]) == ("write", steps.split())


@pytest.mark.parametrize(
    "line",
    [
        "ls -la | grep rm # rm -rf /",
        "echo 'git push; rm a > b'",
        "cat a 2>&1 >/dev/null",
        "git branch --contains main && git tag -l && git stash list && git config user.name",
        "git push --dry-run",
        "git commit --help",
        "sed -n '1,5p' a && awk '$3 > 1 {print $1 \"|\" $2}' b",
        "az backup vault list",
        "source .venv/bin/activate && python -m pytest -q",
        "npm run test:delete-user",
        "psql -c 'SELECT * FROM updates'",
        "curl -G -d q=delete https://desk.example/tickets",
        "tracker show 12",
    ],
)
def test_a_line_that_only_reads(line):
    assert classified("bash", {"command": line}).purpose == "read"


@pytest.mark.parametrize(
    "line",
    [
        "./deploy.sh list",
        "python tidy.py",
        "ls; $COMMAND",
        "eval ls",
        "curl https://files.example/install | sh",
        "psql -f fix.sql",
        'awk \'{printf "%s;", $1 > "out"}\' a',
        "sed 's/a/b/w out' a",
        "cat <<EOF\n$(rm a)\nEOF",
        "cat <<EOF\nthe rest was cut",
        "echo 'the rest was cut",
        "ls; " * 20 + "rm a",
        "ls " + "a" * 70_000 + "; rm a",
        "echo " + "$(" * 50 + "rm a" + ")" * 50,
        "python -c '" + "print(1)\n" * 500 + 'open("a", "w")\'',
    ],
    ids=lambda line: line[:40],
)
def test_what_is_not_understood_or_is_past_a_limit_is_opaque(line):
    assert classified("bash", {"command": line}).purpose == "opaque"


@pytest.mark.parametrize(
    ("tool", "arguments", "purpose"),
    [
        ("shell", {"command": ["bash", "-lc", "git push"]}, "write"),
        ("shell", {"action": {"commands": ["ls", "rm a"]}}, "write"),
        ("kubectl", {"command": "get pods"}, "read"),
        ("kubectl_exec", {"command": "touch list"}, "write"),
        ("git_bash", {"command": "ls"}, "read"),
        ("send_command", {"device": "lamp", "command": "test mode"}, "opaque"),
        ("write_stdin", {"session_id": 1, "chars": ""}, "read"),
        ("write_stdin", {"session_id": 1, "chars": "y\n"}, "opaque"),
        ("execute_code", {"language": "sh", "code": "rm a"}, "write"),
        ("execute_code", {"language": "ruby", "code": "puts(1)"}, "opaque"),
        ("fetch", {"url": "https://desk.example/tickets/7", "method": "DELETE"}, "write"),
        ("requests_post", {"text": '{"url": "https://desk.example/tickets", "data": {}}'}, "write"),
        ("manage_users", {"action": "list"}, "read"),
        ("manage_users", {"action": "deactivate", "id": 7}, "write"),
        ("manage_users", {"action": "process"}, "opaque"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "read"),
        ("str_replace_editor", {"command": "str_replace", "path": "a.py"}, "write"),
        ("search_audit_log", {"action": "delete"}, "read"),
        ("calculator", {"operation": "add", "a": 1, "b": 2}, "read"),
        ("call_tool", {"tool_name": "get_contact", "params": {}}, "read"),
        ("call_tool", {"tool_name": "bash", "params": {"command": "git push"}}, "write"),
        ("multi_execute", {"tools": [{"tool": "get_user", "args": {}}, {"tool": "send_email", "args": {}}]}, "write"),
        ("manage_function", {"function_name": "get_user", "action": "delete"}, "write"),
        ("TodoWrite", None, "read"),
        ("update_plan", {"plan": PLAN, "explanation": "Done"}, "read"),
        ("TaskUpdate", {"taskId": "1", "status": "completed"}, "read"),
        ("update_plan", {"customer_id": 7, "plan": "pro"}, "write"),
        ("update_todos", {"todos": ["buy milk"]}, "write"),
        ("create_task", {"title": "Fix the footer", "status": "open"}, "write"),
    ],
)
def test_the_argument_that_says_what_a_call_does(tool, arguments, purpose):
    assert classified(tool, arguments).purpose == purpose


def test_a_declaration_outranks_the_input_and_reaches_an_inner_tool():
    assert classified("bash", {"command": "rm a"}, reads=["bash"]).purpose == "read"
    assert classified("bash", {"command": "ls"}, writes=["bash"]).purpose == "write"
    call = classified("call_tool", {"tool_name": "ledger", "params": {}}, writes=["ledger"], critical=["ledger"])
    assert (call.purpose, call.critical) == ("write", True)


def test_a_pattern_of_critical_tools_does_not_take_in_a_local_command():
    assert not classified("bash", {"command": "rm a"}, critical=["delete_*"]).critical


@pytest.mark.parametrize("text", ["zebra close 1", "DELETE FROM zebra", "open('zebra', 'w')", "delete_zebra", "/zebra"])
def test_the_reason_for_a_purpose_holds_none_of_the_input(text):
    assert [call for each in as_each_input(text) if "zebra" in (call := classified(*each)).why] == []


def test_the_step_names_that_code_tests_for_are_rows_of_the_table():
    names = {row.split()[1] for row in table.COMMANDS.strip().splitlines() if row.strip()}
    assert {table.BUILDS, table.STASHES, table.COMMITS, *table.INCIDENTAL, *table.NEVER_SILENT} <= names
