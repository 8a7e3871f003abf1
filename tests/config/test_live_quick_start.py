"""The quick start's own blocks, in order, on a FastAPI service with a plain loop. Only the addresses differ."""

import csv
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.config.desk import agent, drafted_desk, set_fault
from tests.frameworks.scripted_model import ScriptedModel
from tests.monitoring import servers
from tests.probes.serving import serving
from tests.programs import ROOT, fetch, program, running, wait_for

PAGE = (ROOT / "docs/start/quickstart.md").read_text(encoding="utf-8")
# As its owner wrote it, with names of their own for the help desk's operations.
SERVICE = """
import json, httpx2
from fastapi import FastAPI
from openai import OpenAI

app, model = FastAPI(), OpenAI()
desk = httpx2.Client(base_url=os.environ["DESK_URL"], headers={"Authorization": f"Bearer {os.environ['DESK_TOKEN']}"})
TOOLS = {
    "edit_ticket": lambda id, priority: desk.patch(f"/tickets/{id}", json={"priority": priority}),
    "give_refund": lambda ticket_id, cents: desk.post("/refunds", json={"ticket_id": ticket_id, "cents": cents}),
}

def run_your_loop(question):
    tools = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    messages = [{"role": "user", "content": question}]
    ask = lambda: model.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
    while (said := ask()).tool_calls:
        messages.append(said)
        for call in said.tool_calls:
            got = TOOLS[call.function.name](**json.loads(call.function.arguments))
            result = got.text if got.is_success else f"Error: HTTP {got.status_code}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return said.content

start_telemetry()
app.get("/chat")(answer)
"""


class Newcomer:
    def __init__(self, folder, addresses):
        self.folder, self.addresses = folder, addresses
        self.model, self.port = ScriptedModel(), servers.address().partition(":")[2]

    def block(self, language, containing):
        (text,) = (each for each in re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M) if containing in each)
        return re.sub("|".join(self.addresses), lambda found: self.addresses[found[0]], text)

    def save(self, name, language, containing, more=""):
        (self.folder / name).write_text(self.block(language, containing) + more)
        return self.folder / name

    def run(self, containing, more="", status=0):
        env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        script = self.block("sh", containing).strip() + more
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def service(self, model_url):
        env = {"OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "none", "OTEL_SERVICE_NAME": "shop"}
        command = [sys.executable, "-m", "uvicorn", "--port", self.port, "app:app"]
        with running(command, self.folder / "app.log", ready_url=f"http://127.0.0.1:{self.port}/docs", env=env):
            yield

    def ask(self, customer, reply, tool, **arguments):
        ledger = self.folder / "effects.jsonl"
        turns = len(ledger.read_text().splitlines())
        self.model.steps += [(tool, arguments), reply]
        fetch(f"http://127.0.0.1:{self.port}/chat?customer={customer}&question=Please")
        wait_for("the turn's verdict", lambda: len(ledger.read_text().splitlines()) > turns)

    def rate(self, name):
        return float(re.search(rf"^agent_effects_{name}_ratio\S+ (.*)", self.run("curl"), re.M)[1])


def test_it_leads_to_both_rates_a_page_and_the_records_to_repair(tmp_path, monkeypatch):
    metrics, webhook, alertmanager = (servers.address() for _ in range(3))
    (desk := tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path)
    with drafted_desk(desk, monkeypatch), ExitStack() as stack:
        moved = {"9464": metrics, "9000": webhook, "9093": alertmanager, "8000": os.environ["DESK_URL"][7:]}
        you = Newcomer(tmp_path, {f"127.0.0.1:{port}": address for port, address in moved.items()})
        model_url = stack.enter_context(serving(you.model.answer))

        you.save("otel-effects.yaml", "yaml", "metrics_address")
        you.save("app.py", "python", "install", SERVICE)
        with you.service(model_url):
            you.ask("C-1", "I've set ticket 1 to P1.", "edit_ticket", id=1, priority="P1")
            you.ask("C-2", "I've refunded $5.", "give_refund", ticket_id=2, cents="five")
            assert you.rate("divergence") == 0.5

        you.run("init")
        you.run("--alertmanager")
        printer = [sys.executable, servers.CONFIGS / "prometheus/print_notifications.py", *webhook.split(":")]
        stack.enter_context(running(printer, tmp_path / "pages.log", ready_url=f"http://{webhook}/"))
        command = [program("alertmanager"), f"--web.listen-address={alertmanager}", "--cluster.listen-address="]
        stack.enter_context(running(command, tmp_path / "alertmanager.log", ready_url=f"http://{alertmanager}/-/ready"))
        stack.enter_context(you.service(model_url))
        you.ask("C-3", "I've set ticket 3 to P1.", "edit_ticket", id=3, priority="P1")
        set_fault("empty")
        you.ask("C-4", "I've refunded $7.", "give_refund", ticket_id=4, cents=700)
        set_fault("none")
        assert you.rate("landing") == 0.5
        assert re.findall(r"^(\w+) +http +1 +100.0% +0", you.run("--metrics"), re.M) == ["edit_ticket", "give_refund"]

        stack.enter_context(servers.prometheus(you.save("prometheus.yml", "yaml", "scrape_configs")))
        pager = servers.Alertmanager(alertmanager, tmp_path / "pages.log")
        (page,) = wait_for("a page", lambda: pager.notifications("pager"), 120)[0]["alerts"]
        assert page["description"].startswith("lost_write on the critical tool give_refund in shop/support")

        rows = list(csv.DictReader(you.run("recheck", " --csv -", status=1).splitlines()))
        assert [(row["state"], row["customer.id"]) for row in rows] == [("wrong", "C-2"), ("wrong", "C-4")]
        agent.request("POST", "/refunds", json.loads(rows[1]["arguments"]))
        wait_for("the repair to show", lambda: "1 still wrong, 1 now right" in you.run("recheck", status=1))
