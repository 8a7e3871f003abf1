"""What `check` prints, and its exit status."""

import csv
import io
import random

import pytest

from otel_effects._commands.shared import output
from otel_effects._commands.shared.finding_text import MEANINGS
from otel_effects._model.vocabulary import FINDING_KINDS
from tests.check.samples import ADMISSION, WORKED, prose, request, tagged

MIXED = [
    *(tagged(number, probe="done") for number in range(1, 7)),
    tagged(7, probe="not_done", write={"turn_effect.critical": True, "probe.fields": "priority"}),
    tagged(8, probe="unknown"),
    prose(9),
    prose(10, ADMISSION),
]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        pytest.param([tagged(1)], 0, id="nothing found"),
        pytest.param([tagged(1), prose(2, reply=None)], 0, id="some unread"),
        pytest.param([prose(1)], 1, id="a finding"),
        pytest.param([tagged(1, claim=None, probe="not_done")], 1, id="a finding in an unread turn"),
        pytest.param([prose(1, reply=None)], 3, id="all unread"),
        pytest.param([request(1, {"http.route": "/"})], 3, id="no turn"),
        pytest.param("", 3, id="an empty file"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--json"], ["--html"], ["--explain"]], ids=str)
def test_exit_status(shell, content, status, options):
    assert shell.check(content, *options).status == status


def test_the_rates_stand_with_their_intervals_and_denominators(shell):
    ran = shell.check(MIXED)
    assert ran.line("10 turns") == "10 turns: 6 landed, 1 unknown, 2 not_landed, 1 unclaimed; 3 findings"
    assert ran.line("Divergence") == "Divergence rate 10.0% (1.8% to 40.4%) 1 of 10 compared turns"
    assert ran.line("Probe-failure") == "Probe-failure rate 14.3% (2.6% to 51.3%) 1 of 7 definite probes; 1 blind"
    assert ran.line("Landing").startswith("Landing rate 76.2% (")
    assert "8 of 9 claiming turns not refuted by the tools; probes confirm 6 of 7" in ran.line("Landing")


def test_with_no_probe_there_is_no_landing_rate(shell):
    ran = shell.check([tagged(1), prose(2)])
    assert ran.line("Landing").startswith("Landing rate no value no definite probe; on the tools' word only 50.0%")
    assert ran.line("Probe-failure").startswith("Probe-failure rate no value")


def test_each_finding_shows_its_three_witnesses(shell):
    text = " ".join(shell.check(MIXED).out.split())
    assert f"lost_write on update_ticket (critical) desk/support trace {7:032x} claimed done reported done" in text
    assert "seen not_done: fields that differ: priority" in text
    assert 'claimed done: "I\'ve updated the ticket." called with {"id": 7} reported not_done: ' in text
    assert "lost_write" not in shell.check(MIXED, "--brief").out


def test_json_has_the_promised_fields(shell):
    [record] = shell.check([prose(1)], "--json").records
    promised = {"trace_id": f"{1:032x}", "span_id": f"{1:016x}", "service_name": "desk", "agent": "support"}
    assert record.items() >= {**promised, "end": "completed", "verdict": "not_landed", "diverged": True}.items()
    [finding] = record["findings"]
    assert (finding["kind"], finding["tool"]) == ("masked_failure", "update_ticket")
    assert finding["evidence"].items() >= {"claimed": "done", "reported": "not_done", "seen": None}.items()


def test_json_is_in_order_of_starts_when_it_is_sorted_on_disk(shell, monkeypatch):
    monkeypatch.setattr(output, "_RUN_BYTES", 700)
    monkeypatch.setattr(output, "_MAX_RUNS", 4)
    monkeypatch.setenv("OTEL_EFFECTS_MAX_OPEN_TURNS", "5")
    numbers = random.Random(1).sample(range(1, 101), 100)
    records = shell.check([tagged(number) for number in numbers], "--json").records
    assert [(int(each["trace_id"], 16), each["verdict"]) for each in records] == [
        (n, "reported") for n in range(1, 101)
    ]


def test_settings_change_how_tools_are_read(shell):
    turn = [prose(1, tool="frobnicate_ticket")]
    [finding] = shell.check(turn, "--json", "--critical", "frob*").records[0]["findings"]
    assert (finding["kind"], finding["critical"]) == ("masked_failure", True)
    ran = shell.check(turn, "--writes", "a", "--reads", "a")
    assert (ran.status, "one or the other" in ran.err) == (2, True)


def test_explain_names_the_convention_the_tools_and_the_fix(shell):
    ran = shell.check([prose(1, results=[WORKED]), prose(2, reply=None, tool="bash")], "--explain")
    text = " ".join(ran.out.split())
    assert "Conventions, in 4 spans genai 2 turns" in text
    assert "update_ticket write 1 call its name" in text
    assert "--writes bash or --reads bash" in text
    assert "Rules that read the closing messages write-fits 1 turn no finding" in text
    assert "1 turn unread: no_content" in text
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in text


def test_explain_keeps_out_of_the_json(shell):
    ran = shell.check([prose(1)], "--json", "--explain")
    assert (len(ran.records), "Conventions" in ran.err) == (1, True)


def test_users_text_cannot_drive_the_terminal(shell):
    odd = "\x1b[2J\u202e\x07\r"
    turn = prose(1, f"I've updated the ticket {odd}now.", [f"Error: {odd}"], agent=odd, resource={"team": odd})
    out = shell.check([turn], "--explain", "--by", "team").out
    assert "\\x1b[2J\\u202e" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", " =", "＝"])
def test_csv_cells_are_never_formulas(shell, start):
    text = f'{start}SUM(1;2),"x"\n=1'
    shell.check([prose(1, agent=text, resource={"team": text})], "--csv", "out.csv", "--by", "team")
    [row] = csv.DictReader(io.StringIO((shell.folder / "out.csv").read_text("utf-8-sig")))
    assert row["agent"] == row["team"] == "'" + " ".join(text.split())


def test_csv_has_a_row_for_each_finding_and_leaves_the_absent_empty(shell):
    rows = list(csv.DictReader(io.StringIO(shell.check(MIXED, "--csv", "-").out)))
    assert [(row["finding"], row["seen"], row["rests_on"]) for row in rows] == [
        ("lost_write", "not_done", "system_of_record"),
        ("blind_probe", "unknown", "tool_report"),
        ("masked_failure", "", "tool_report"),
    ]


def test_no_content_leaves_users_text_out_of_everything(shell):
    turn = prose(1, "I've updated the ticket for CANARY.", ["Error: CANARY"], asks="CANARY")
    assert "CANARY" in shell.check([turn], "--html", "-").out
    for options in ([], ["--json"], ["--html", "-"], ["--csv", "-"]):
        ran = shell.check([turn], "--no-content", *options)
        assert ("masked_failure" in ran.out, "CANARY" in ran.out + ran.err) == (True, False)


def test_groups_by_a_span_attribute_and_a_resource_attribute(shell):
    def turn(number, model, effect):
        return tagged(number, effect=effect, root={"llm.model_name": model}, resource={"service.version": "1.2"})

    turns = [turn(1, "big", "done"), turn(2, "small", "done"), turn(3, "small", "not_done"), turn(4, None, "done")]
    ran = shell.check(turns, "--by", "model,version")
    assert ran.line("big") == "big / 1.2 1 0 no value 0.0% of 1 no value"
    assert ran.line("small") == "small / 1.2 2 1 no value 50.0% of 2 no value"
    assert ran.line("(not recorded)").startswith("(not recorded) / 1.2 1 0")
    assert shell.check(turns, "--by", "model", "--json").records[3]["group"] == {"model": None}
    assert "No turn has tenant." in shell.check(turns, "--by", "tenant").out


def test_groups_are_bounded(shell):
    ran = shell.check([tagged(number, root={"user": f"u{number}"}) for number in range(1, 251)], "--by", "user")
    assert ran.line("(all others)").startswith("(all others) 50 0")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--max-divergence 10%", 0),
        ("--max-divergence 0.099", 1),
        ("--max-divergence 9,9%", 1),
        ("--min-landing 76%", 0),
        ("--min-landing 77%", 1),
        ("--max-probe-failure 14%", 1),
        ("--max-unread 0 --max-findings 3", 0),
        ("--max-findings 2", 1),
        ("--max-findings 2 --min-turns 11", 3),
        ("--max-findings 3 --min-turns 10", 0),
        ("--min-turns 10", 1),
        ("--max-divergence 5", 2),
        ("--max-divergence nan", 2),
    ],
)
def test_thresholds_decide_the_status(shell, options, status):
    assert shell.check(MIXED, *options.split()).status == status


def test_a_rate_with_no_value_passes_no_threshold(shell):
    ran = shell.check([tagged(1)], "--min-landing", "50%")
    assert (ran.status, ran.line("UNDECIDED")) == (3, "UNDECIDED Landing rate: no value; at least 50% needed")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--html", "input.jsonl"], "one of the inputs"),
        (["--html", "other.jsonl"], "is not replaced"),
        (["--csv", "nowhere/out.csv"], "there is no folder"),
        (["--html", "."], "not a regular file"),
        (["--html", "-", "--json"], "only one of"),
        (["--trace-url", "javascript:{trace_id}"], "must be an http or https URL"),
    ],
)
def test_an_output_never_replaces_data(shell, options, cause):
    shell.file("precious", "other.jsonl")
    ran = shell.check(MIXED, *options)
    assert (ran.status, cause in ran.err) == (2, True)
    assert (shell.folder / "other.jsonl").read_text() == "precious"


def test_bad_input_leaves_the_last_page_as_it_was(shell):
    shell.check(MIXED, "--html", "page.html")
    before = (shell.folder / "page.html").read_bytes()
    assert shell.check("{", "--html", "page.html").status == 2
    assert (shell.folder / "page.html").read_bytes() == before


def test_progress_goes_to_standard_error_and_only_when_wanted(shell, monkeypatch):
    assert shell.check(MIXED).err == ""
    monkeypatch.setattr("otel_effects._commands.shared.progress._SECONDS_IN_A_LOG", 0)
    lines = shell.check(MIXED, "--progress").err.splitlines()
    assert len(lines) > 1
    assert lines[-1].endswith("MB (100%), 10 turns judged")


@pytest.mark.parametrize("seconds", [0, 1, 59, 61, 4_000, 10**6, 2 * 10**7, 10**8, 7 * 10**9])
def test_the_chart_has_labels_and_few_steps_over_any_span_of_time(shell, seconds):
    page = shell.check([tagged(1, at=0), tagged(2, at=seconds)], "--html", "-").out
    _, wide, narrow = page.split('role="img"')
    for chart in (wide, narrow):
        assert 1 <= chart.count('class="hover"') <= 60
        assert 1 <= chart.count('text-anchor="middle"') <= 10


def test_every_kind_of_finding_is_explained_on_the_page():
    assert set(MEANINGS) == set(FINDING_KINDS)
