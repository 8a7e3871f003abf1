"""A drill's file: what is refused, and what its fingerprint covers."""

import shutil

import pytest

from otel_effects._commands.drill.fingerprint import differences, fingerprint
from otel_effects._commands.drill.loading import load
from tests.drill.rig import EXAMPLES, TABLES

FAULT, TASK = TABLES["fault"], TABLES["task"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"fault": None}, "fault: it is missing"),
        ({"fault": None, "top": "fault = 3"}, "fault: it must be a table, not 3"),
        ({"budgets": ""}, "budgets: this key is not known; did you mean budget?"),
        ({"budget": "token = 5"}, "budget.token: this key is not known; did you mean tokens?"),
        ({"budget": 'seconds = "5"'}, "budget.seconds: it must be a number above zero, not the text '5'"),
        ({"budget": "seconds = nan"}, "budget.seconds: it must be a number above zero"),
        ({"budget": "seconds = inf"}, "budget.seconds: it must be a number above zero"),
        ({"budget": "calls = true"}, "budget.calls: it must be a whole number from 1 up"),
        ({"budget": "cost = 1"}, "budget.cost: it needs [prices]"),
        ({"budget": "seconds =\xa05"}, "seconds =<no-break space>5"),
        ({"budget": "seconds = "}, "not valid TOML"),
        ({"top": "name = " + "[" * 5000}, "not valid TOML"),
        ({"top": "#" * 2**21}, "too large"),
        ({"fault": FAULT.replace("2", "0")}, "fault.call: it must be a whole number from 1 up, not 0"),
        ({"fault": FAULT.replace("2", "[]")}, "fault.call: the list is empty"),
        ({"fault": FAULT.replace("2", "[1, 1]")}, "fault.call: a value is listed twice"),
        (
            {"fault": FAULT.replace("after_commit", "later")},
            "fault.when: it must be one of before_commit, after_commit",
        ),
        ({"fault": FAULT.replace("pay", "wire")}, "fault.tool: 'wire' is not in writes.allow"),
        ({"fault": FAULT.replace("= 0", "= 99")}, "fault.seconds: it must be less than budget.seconds"),
        ({"repeat": f"seeds = {list(range(10_001))}"}, "10,001 pairs; the limit is 10,000"),
        ({"task": ""}, "task: give exactly one of call, command"),
        ({"task": 'call = "harness.main"'}, 'task.call: it must be a name such as "module:function"'),
        ({"task": 'call = "harnes:main"'}, "task.call: there is no module harnes"),
        ({"task": 'call = "harness:mian"'}, "task.call: the module harness has no mian"),
        ({"task": 'command = ["no-such-program"]'}, "task.command: 'no-such-program' is not a program"),
        ({"task": 'command = "a \'b"'}, "task.command: it cannot be split"),
        ({"task": "command = []"}, "task.command: it is empty"),
        ({"task": TASK + '\ncopy = "*.csv"'}, "task.copy: no file matches"),
        ({"task": TASK + f'\ninput = "{"x" * 100_001}"'}, "task.input: with the prompt it is over 100,000 bytes"),
        ({"delivery": 'artifact = "../a"\npath = "b"'}, "delivery.artifact: it must be a path inside"),
        ({"delivery": 'artifact = "a"\npath = "./a"'}, "delivery.path: it is the artifact itself"),
        ({"delivery": 'artifact = "a"\nurl = "{service}/a"'}, "delivery.url: it uses {service}"),
        ({"delivery": 'artifact = "a"\nurl = "ftp://a"'}, "delivery.url: it must start with http://"),
        ({"prices": "input = 1"}, "prices.output: it is missing"),
        ({"people.rescue": 'answer = "yes"'}, "people.rescue.minutes: it is missing"),
        ({"top": 'passing = ["failed"]'}, "passing: it must be one of autonomous, assisted, handed_over"),
        ({"top": '"\\u001b[2J" = 1'}, "\\x1b[2J: this key is not known"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_bad_file_gets_the_key_and_the_cause_and_runs_nothing(drills, tables, message):
    printed = drills.command(drills.write(**tables))
    assert (drills.status, printed.out, (drills.folder / "out").exists()) == (2, "", False)
    assert message in printed.err


@pytest.mark.parametrize("source", ["from harness import *", "from harness import main", "def __getattr__(name): ..."])
def test_a_function_may_come_from_another_module(drills, source):
    (drills.folder / "entry.py").write_text(source)
    assert str(load(str(drills.write(task='call = "entry:main"'))).task.hook) == "entry:main"


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_a_path_that_is_no_file_is_refused(drills, name):
    drills.command(drills.folder / name)
    assert drills.status == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(drills, encoding, newline):
    file = drills.write(top='name = "café"')
    clean = load(str(file))
    file.write_bytes(file.read_text("utf-8").replace("\n", newline).encode(encoding))
    assert load(str(file)) == clean


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("invoices.csv", "9900", "9901", ["input"]),
        ("resumes.toml", '"scripted"', '"large"', ["model"]),
        ("resumes.toml", "Check this", "Read this", ["prompt"]),
        ("billing.py", "is in order", "is fine", ["harness"]),
        ("bank.py", "OR IGNORE", "", ["tools"]),
        ("resumes.toml", "tokens = 1000", "tokens = 999", ["budgets"]),
        ("checks.py", "paid == owed", "True", ["acceptance"]),
        ("resumes.toml", "call = 2", "call = 3", []),
    ],
)
def test_each_part_has_a_fingerprint_that_does_not_depend_on_the_folder(tmp_path, file, old, new, changed):
    copy = shutil.copytree(EXAMPLES, tmp_path / "copy")
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    assert differences(*(fingerprint(load(str(folder / "resumes.toml"))) for folder in (EXAMPLES, copy))) == changed
