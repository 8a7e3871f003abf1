import errno
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from otel_effects import Ledger, __version__
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.settings import Settings
from otel_effects._otlp.from_json import spans_from_json
from tests.check.samples import as_lines, tagged
from tests.findings.rig import CANARIES, Rig
from tests.recordings import recordings

FIRST_FORMAT = Path(__file__).parent.parent / "data" / "ledger-v1.jsonl"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.jsonl"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def record(path, *turns, **options):
    rig = Rig(Ledger(path, **options))
    for turn in turns:
        rig.turn(*turn)
    rig.flush()
    return rig


EACH_SORT = [("done", "done"), ("done",), ("not_done",), ("unknown",), ("done", "not_done")]


def test_findings_and_unknowns_are_recorded_and_every_turn_on_request(path, tmp_path):
    record(path, *EACH_SORT)
    assert [line["verdict"] for line in lines_of(path)] == ["not_landed", "unknown", "not_landed"]
    record(tmp_path / "new" / "all.jsonl", *EACH_SORT, every_turn=True)
    assert len(lines_of(tmp_path / "new" / "all.jsonl")) == 5


def test_a_line_says_how_its_verdict_was_reached(path):
    record(path, *EACH_SORT, every_turn=True)
    lines = lines_of(path)
    assert [(line["rests_on"], line["witnesses"]["probe"], line["counts"]["probes"]) for line in lines] == [
        ("system_of_record", "present", 1),
        ("tool_report", "missing", None),
        ("tool_report", "missing", None),
        (None, "missing", None),
        ("system_of_record", "present", 1),
    ]
    assert lines[-1]["findings"][0]["probe"] == {"status": "not_done", "checks_run": ["note"]}
    assert {line["otel_effects_version"] for line in lines} == {__version__}


@pytest.mark.parametrize("kind", [None, *CANARIES])
def test_each_kind_of_content_is_opt_in(path, kind):
    record(path, ("not_done", "not_done"), content=[kind] if kind else False)
    assert [name for name, canary in CANARIES.items() if canary in path.read_text()] == ([kind] if kind else [])


def test_an_operation_id_in_a_claim_is_content(path):
    rig = Rig(Ledger(path))
    rig.turn("not_done", **{"turn_claim.done": ["update_ticket", CANARIES["resource_ids"]]})
    rig.flush()
    assert lines_of(path)[0]["stated"] == {"done": ["update_ticket"]}


def test_the_hook_sees_every_value_even_a_number(path):
    def redact(kind, text):
        return None if kind == "results" else text.replace("CANARY", "*").replace("4111", "#")

    record(path, ("not_done", "not_done"), content=True, redact=redact)
    [line] = lines_of(path)
    assert "CANARY" not in path.read_text()
    assert line["calls"][0]["arguments"] == {"note": {"lines": ["ARGUMENT-*"]}, "card": "#"}
    assert "result" not in line["calls"][0]


def test_a_hook_that_raises_loses_the_content_and_not_the_finding(path, caplog):
    rig = record(path, ("not_done",), content=True, redact=lambda kind, text: int(text))
    assert (lines_of(path)[0]["findings"][0]["kind"], rig.lost_by_sinks()) == ("masked_failure", 1)
    assert "CANARY" not in path.read_text() + caplog.text


def test_it_writes_off_the_applications_thread(path):
    threads = set()
    record(path, ("not_done",), content=True, redact=lambda kind, text: threads.add(threading.current_thread()))
    assert threads
    assert threading.current_thread() not in threads


def test_a_full_disk_is_counted_and_leaves_whole_lines(path, monkeypatch):
    rig = record(path, ("not_done",))
    write = os.write

    def write_part_then_fail(descriptor, data):
        if not os.path.samestat(os.fstat(descriptor), path.stat()):
            return write(descriptor, data)
        write(descriptor, data[:50])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_part_then_fail)
        rig.turn("not_done")
        assert rig.lost_by_sinks() == 1
    rig.turn("not_done")
    assert (rig.total("agent_effects_turns_total"), len(lines_of(path))) == (3, 2)


@pytest.mark.parametrize("kept", [1, 10, 30, 400, -2])
def test_a_torn_line_loses_only_itself(path, shell, kept):
    record(path, ("not_done",), ("not_done",))
    first, second = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:kept])
    assert len(shell.run("check", path, "--json").records) == 1
    record(path, ("unknown",))
    ran = shell.run("check", path, "--json")
    assert [each["verdict"] for each in ran.records] == ["not_landed", "unknown"]
    assert "line 2: a torn ledger line" in ran.err


def test_a_line_is_torn_wherever_it_is_cut(shell):
    whole = json.dumps(lines_of(FIRST_FORMAT)[0] | {"new": ["\u00e9\\\U0001f600", -1.5e-7]}, separators=(",", ":"))
    cuts = "".join(f"{whole[:at]}\n" for at in range(2, len(whole)))
    ran = shell.check(f"{whole}\n{cuts}", "--json")
    assert len(ran.records) == 1
    assert f"Left out: {len(whole) - 2:,} unreadable records." in ran.err


@pytest.mark.parametrize("command", ["check", "cases", "audit"])
@pytest.mark.parametrize(("sound", "damaged"), [('"verdict":', '"verdict"#'), ('"agent"', '"agent'), ("}\n", ",}\n")])
def test_a_damaged_line_is_bad_and_not_torn(shell, command, sound, damaged):
    lines = FIRST_FORMAT.read_text().splitlines(keepends=True)
    lines[2] = lines[2].replace(sound, damaged)
    name = shell.file("".join(lines), "damaged.jsonl")
    for options in ([], ["--skip-bad"]):
        ran = shell.run(command, name, "--json", *options)
        assert (ran.status == 2) == (not options)
        assert "damaged.jsonl: line 3, column " in ran.err
        assert "not valid JSON" in ran.err


@pytest.mark.parametrize("hole", ["the first line", "a whole line", "across two lines", "the last line"])
def test_what_a_crash_left_as_nul_bytes_is_reported(shell, hole):
    a, b, c = FIRST_FORMAT.read_text().splitlines(keepends=True)[:3]
    nuls, inside = "\0" * 5_000, b.index("trace_id")
    content, number, kept = {
        "the first line": (f"{nuls}\n{b}{c}", 1, 2),
        "a whole line": (a + nuls + c, 2, 2),
        "across two lines": (a + b[:inside] + nuls + c[inside:], 2, 1),
        "the last line": (a + b + nuls, 3, 2),
    }[hole]
    ran = shell.check(content, "--json")
    assert len(ran.records) == kept
    assert f"line {number}: a torn ledger line: NUL bytes" in ran.err
    assert f"line {number}: a torn ledger line: NUL bytes" in shell.run("audit", "input.jsonl").out


def test_rotation_keeps_the_newest_lines_within_the_limits(path):
    rig = Rig(Ledger(path, max_bytes=4_000, backups=2))
    ids = [f"{rig.turn('not_done').trace_id:032x}" for _ in range(20)]
    rig.flush()
    files = sorted(path.parent.glob("ledger.jsonl*"), reverse=True)
    kept = [line["trace_id"] for file in files for line in lines_of(file)]
    assert len(files) == 3
    assert kept == ids[-len(kept) :]
    assert all(file.stat().st_size <= 4_000 and stat.S_IMODE(file.stat().st_mode) == 0o600 for file in files)


@pytest.mark.full
def test_several_processes_share_a_ledger_through_rotations(path):
    script = (
        "import sys; from otel_effects import Ledger; from tests.findings.rig import Rig\n"
        "rig = Rig(Ledger(sys.argv[1], every_turn=True, max_bytes=20_000, backups=200))\n"
        "print(flush=True); sys.stdin.read()\n"
        "for _ in range(150): rig.turn()\n"
        "rig.flush()"
    )
    options = {"cwd": Path(__file__).parents[2], "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, path], **options) for _ in range(3)]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    ids = [line["trace_id"] for file in path.parent.glob("ledger.jsonl*") for line in lines_of(file)]
    assert len(ids) == len(set(ids)) == 450


@pytest.mark.parametrize(
    "options", [{"content": ["texts"]}, {"max_bytes": -1}, {"backups": 0}, {"redact": "x"}, {"every_turn": "no"}]
)
def test_bad_settings_raise_at_construction(path, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Ledger(path, **options)


def test_a_path_that_cannot_be_written_raises_at_construction(path):
    path.touch()
    with pytest.raises(ValueError, match="cannot be written"):
        Ledger(path / "below")
    with pytest.raises(ValueError, match="regular file"):
        Ledger(path.parent)


def test_a_ledger_reports_as_its_traces_do(path, shell):
    requests = [each.request for name, each in recordings().items() if name.startswith("pydantic_ai")]
    requests += [tagged(1, probe="not_done"), tagged(2, probe="done", write={"probe.sample_rate": 0.25})]
    ledger = Ledger(path, every_turn=True, content=True)
    for verdict in TraceJudge(Settings()).verdicts(map(spans_from_json, requests)):
        ledger(verdict)
    for options in ([], ["--json"], ["--csv", "-"]):
        assert shell.run("check", path, *options) == shell.check(requests, *options)


def test_a_ledger_of_findings_gives_no_rates(path, shell):
    record(path, *EACH_SORT)
    ran = shell.run("check", path, "--max-divergence", "100%")
    assert (ran.status, "every_turn=True" in ran.out, "Divergence rate  " in ran.out) == (3, True, False)
    assert 'id="rates"' not in shell.run("check", path, "--html", "-").out


def test_a_ledger_groups_by_kept_attributes_and_counts_a_copy_once(path, shell):
    rig = Rig(Ledger(path, every_turn=True), keep=["gen_ai.request.model"])
    rig.turn("not_done", **{"gen_ai.request.model": "small"})
    rig.flush()
    ran = shell.run("check", path, path, "--by", "model")
    assert ran.line("small") == "small 1 1 no value 100.0% of 1 no value"
    assert "Left out: 1 repeated turn." in ran.out


def test_the_first_format_still_opens_however_it_is_saved(shell):
    plain = shell.run("check", FIRST_FORMAT, "--json")
    assert (plain.status, len(plain.records)) == (1, 14)
    text = FIRST_FORMAT.read_text()
    retyped = text.replace('"completed"', '"Completed"').replace('"weight":4.0', '"weight":"4,0"')
    sorted_and_indented = json.dumps(lines_of(FIRST_FORMAT), indent=1)
    for form in (("Ledger\n" + text).replace("\n", "\r\n").encode("utf-16"), retyped, sorted_and_indented):
        assert shell.check(form, "--json") == plain


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"otel_effects_ledger": 2}, "upgrade otel-effects"),
        ({"verdict": "fine"}, "verdict must be one of"),
        ({"calls": [{"tool": "x"}]}, "calls[0].status is missing"),
        ({"probes": [{"call": 99, "result": "blind"}]}, "probes[0].call is 99"),
    ],
)
def test_a_bad_line_is_named(shell, change, cause):
    line = lines_of(FIRST_FORMAT)[0]
    ran = shell.check(as_lines(line, line | change))
    assert (ran.status, "input.jsonl: line 2: " in ran.err, cause in ran.err) == (2, True, True)


def test_keys_and_words_of_a_later_release_do_no_harm(shell):
    lines = lines_of(FIRST_FORMAT)
    for line in lines:
        line.update(new_key=1, conventions=["new-framework"])
        for finding in line["findings"]:
            finding["kind"] = "new_kind"
    ran = shell.check(lines, "--explain", "--html", "-")
    assert (ran.status, "new_kind" in ran.out, "new-framework" in ran.err) == (1, True, True)
