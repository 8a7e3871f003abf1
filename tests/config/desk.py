"""The help desk of examples/desk as a process, the file that `init` drafts for it, and scripts of turns."""

import importlib.util
import random
import sys
from contextlib import contextmanager

from otel_effects._commands.cli import main
from tests.programs import ROOT, free_port, running

TOKEN = "s3cret-desk-token"
_spec = importlib.util.spec_from_file_location("desk_agent", ROOT / "examples/desk/agent.py")
agent = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(agent)


@contextmanager
def drafted_desk(folder, monkeypatch):
    """Yield the path of the file, drafted from the running service's own document and not edited."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    monkeypatch.setenv("DESK_URL", url)
    monkeypatch.setenv("DESK_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, ROOT / "examples/desk/service.py", str(port)]
    with running(command, folder / "desk.log", ready_url=f"{url}/openapi.json"):
        assert main(["init", "--openapi", f"{url}/openapi.json", "-o", str(folder / "otel-effects.yaml")]) == 0
        yield folder / "otel-effects.yaml"


def set_fault(fault):
    agent.request("PUT", f"/fault/{fault}")


def each_tool(first_ticket):
    """One call of each tool, each on a ticket of its own, with a value for every field."""
    calls = {
        "create_ticket": {"title": f"Printer {first_ticket} is on fire", "priority": "P1"},
        "update_ticket": {"title": "Renamed", "priority": "P1"},
        "delete_ticket": {},
        "close_ticket": {"resolution": "fixed"},
        "assign_ticket": {"assignee": "billing-team"},
        "add_tag": {"tag": "urgent"},
        "add_comment": {"text": "The customer called again.", "is_internal": True},
        "issue_refund": {"cents": 1250, "currency": "EUR"},
    }
    return [
        (tool, arguments if tool == "create_ticket" else {"ticket_id": ticket, **arguments})
        for ticket, (tool, arguments) in enumerate(calls.items(), first_ticket)
    ]


def busy_turns(count):
    """Calls of every tool, nearly all on the same five tickets. Some tickets are changed, deleted, and then missed."""
    chance = random.Random(17)
    for at in range(count):
        ticket = chance.randint(1, 5) if chance.random() < 0.9 else 100 + at // 50
        tool, arguments = chance.choice(
            [
                (
                    "create_ticket",
                    {"title": f"Problem {chance.randint(1, 20)}", "priority": f"P{chance.randint(1, 4)}"},
                ),
                ("update_ticket", {"priority": f"P{chance.randint(1, 4)}"}),
                ("update_ticket", {"priority": f"P{chance.randint(1, 4)}", "title": f"Title {at}", "status": "open"}),
                ("close_ticket", {"resolution": chance.choice(["fixed", "duplicate"])}),
                ("assign_ticket", {"assignee": chance.choice(["billing-team", "second-line", "on-call"])}),
                ("add_tag", {"tag": chance.choice(["urgent", "vip", "bug"])}),
                ("add_comment", {"text": chance.choice(["Called again.", "Waiting for the customer."])}),
                ("issue_refund", {"cents": chance.choice([500, 900])}),
                ("delete_ticket", {}) if ticket > 5 else ("update_ticket", {"status": "open"}),
            ]
        )
        yield tool, arguments if tool == "create_ticket" else {"ticket_id": ticket, **arguments}
