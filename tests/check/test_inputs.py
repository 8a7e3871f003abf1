"""Every way that traces get saved reads alike, and a bad file is named with its place and cause."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_effects._common import json_documents
from otel_effects._otlp import files
from tests.check.samples import as_lines, prose, tagged
from tests.check.signals import as_protobuf, framed, with_base64_ids

REQUESTS = [prose(1, "I’ve updated the ticket for Zoë."), tagged(2, probe="done"), tagged(3, probe="not_done")]
LINES = as_lines(*REQUESTS)
MERGED = {"resourceSpans": [each for request in REQUESTS for each in request["resourceSpans"]]}


FRAMED = framed(map(as_protobuf, REQUESTS))
FORMS = {
    "one document": json.dumps(MERGED),
    "indented": json.dumps(MERGED, indent=2),
    "indented documents in a row": "\n".join(json.dumps(each, indent=2) for each in REQUESTS),
    "an array": json.dumps(REQUESTS, indent=1),
    "no last newline": LINES.rstrip(),
    "CRLF and empty lines": "\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "CR alone": LINES.replace("\n", "\r"),
    "NUL padding": LINES + "\0" * 900,
    "byte-order mark": LINES.encode("utf-8-sig"),
    "UTF-16 from PowerShell": LINES.encode("utf-16"),
    "UTF-16 with no mark": LINES.encode("utf-16-be"),
    "UTF-16 without its last byte": LINES.encode("utf-16")[:-1],
    "UTF-32": LINES.encode("utf-32"),
    "Windows-1252": LINES.encode("cp1252"),
    "a title above": "Traces of 21 September\n\n" + LINES,
    "comments and a fence": f"# exported\n```json\n{LINES}```\n",
    "base64 ids": with_base64_ids(LINES),
    "among other signals": '{"resourceMetrics": []}\n' + LINES + '{"resourceLogs": []}\n',
    "sent twice": LINES + LINES,
    "in another order": as_lines(*reversed(REQUESTS)),
    "gzip": gzip.compress(LINES.encode()),
    "protobuf": as_protobuf(MERGED),
    "protobuf with lengths": FRAMED,
    "protobuf after an empty request": bytes(4) + FRAMED,
    "protobuf after an empty resource": b"\n\0" + as_protobuf(MERGED),
    "gzipped protobuf": gzip.compress(FRAMED),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_plain_one(shell, form):
    plain = shell.check(LINES, "--json")
    assert [record["verdict"] for record in plain.records] == ["not_landed", "landed", "not_landed"]
    assert shell.check(FORMS[form], "--json") == plain


def test_a_turn_may_lie_in_several_files(shell):
    whole = prose(1)
    parts = [json.loads(json.dumps(whole)) for _ in range(2)]
    for at, part in enumerate(parts):
        del part["resourceSpans"][0]["scopeSpans"][0]["spans"][at]
    names = [shell.file([part], f"{at}.json") for at, part in enumerate(parts)]
    assert shell.run("check", *names, "--json") == shell.check([whole], "--json")


def test_standard_input_through_a_real_pipe():
    command = [sys.executable, "-m", "otel_effects", "check", "-", "--json"]
    done = subprocess.run(command, input=gzip.compress(FRAMED), capture_output=True, timeout=120)
    assert (done.returncode, len(done.stdout.splitlines()), done.stderr) == (1, 3, b"")


BAD = {
    "cut short": (LINES[:-40], "line 3, column"),
    "a bad line among good ones": (as_lines(REQUESTS[0]) + "{oops}\n" + LINES, "line 2, column 2: not valid JSON"),
    "the end of a line that was cut": ("]}]}\n" + LINES, "line 1, column 1: not valid JSON"),
    "a line that starts in a value": (LINES + '"name": "x"}]}\n', "line 4: not valid JSON (it starts in the middle"),
    "a line that a crash left as NUL bytes": (LINES + "\0" * 900 + LINES, "line 4: NUL bytes"),
    "a fault in an indented document": ('{\n "a": 1,\n oops\n}\n', "so lines 1 to 4 cannot be read"),
    "text": ("hello\n", "line 1: this is text, and not JSON"),
    "other JSON": ('{"a": 1}', "line 1: this is JSON with no resourceSpans"),
    "metrics": ('{"resourceMetrics": []}', "this is OTLP metrics, and not traces"),
    "a bad id": (LINES.replace(f"{2:032x}", "xyz"), "line 2: resourceSpans[0].scopeSpans[0].spans[0]: traceId must"),
    "a wrong type": ('{"resourceSpans": [5]}', "resourceSpans[0]: a field has the wrong type"),
    "deep nesting": ("[" * 200_000 + "]" * 200_000, "nested too deeply"),
    "damaged gzip": (gzip.compress(LINES.encode())[:-20], "gzip data is damaged or cut short"),
    "NULs that look like UTF-32": ("\0\0\0\n" + LINES, "not valid JSON"),
    "zip": (b"PK\x03\x04rest", "compressed with zip"),
    "an image": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither OTLP JSON nor OTLP protobuf"),
    "protobuf cut short": (FRAMED[:-9], "protobuf message is cut short"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_with_its_place_and_cause(shell, fault):
    content, cause = BAD[fault]
    ran = shell.check(content)
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.startswith("otel-effects: input.jsonl: ")
    assert cause in ran.err


@pytest.mark.parametrize("name", ["missing.json", "."])
def test_a_file_that_cannot_be_opened(shell, name):
    ran = shell.run("check", name)
    assert ran.status == 2
    assert ran.err.startswith(f"otel-effects: {name}: ")


def test_a_file_name_cannot_move_the_cursor(shell):
    assert shell.run("check", "a\x1b[2J.json").err.startswith("otel-effects: a\\x1b[2J.json: ")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_not_taken_for_findings():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "otel_effects", "check", "-"]
        done = subprocess.run(command, input=FRAMED, stdout=full, stderr=subprocess.PIPE, timeout=120)
    assert done.returncode == 2
    assert done.stderr.startswith(b"otel-effects: the output cannot be written: ")


def test_a_request_over_the_limit_is_refused(shell, monkeypatch):
    for module in (files, json_documents):
        monkeypatch.setattr(module, "MAX_DOCUMENT", 500)
    for form in (LINES, FORMS["indented"], FORMS["protobuf"]):
        ran = shell.check(form)
        assert (ran.status, "over the limit" in ran.err) == (2, True)


def test_skipping_a_bad_line_says_so_and_accuses_nobody_of_a_missing_call(shell):
    phantom = as_lines(tagged(1, effect=None))
    assert shell.check(phantom, "--json").records[0]["findings"][0]["kind"] == "phantom_claim"
    ran = shell.check('{"resourceSpans": [{"scop\n' + phantom, "--json", "--skip-bad")
    assert [(record["verdict"], record["findings"]) for record in ran.records] == [("unknown", [])]
    assert "skipped input.jsonl: line 1" in ran.err
    assert "Left out: 1 unreadable record." in ran.err


@pytest.mark.parametrize("cut", ["{", "[", '{"resourceSpans": [', '{"resourceSpans": [{"resource": {},'])
@pytest.mark.parametrize("following", [1, 3])
def test_a_line_cut_where_it_could_go_on_takes_no_other_along(shell, cut, following):
    ran = shell.check(f"{cut}\n{as_lines(*REQUESTS[:following])}", "--json", "--skip-bad")
    assert len(ran.records) == following
    assert "line 1, column" in ran.err


@given(st.sampled_from([LINES.encode(), FRAMED]), st.integers(0, len(FRAMED) - 1), st.binary(max_size=6))
def test_damage_anywhere_gives_a_status_and_no_traceback(shell, content, at, junk):
    assert shell.check(content[:at] + junk + content[at + 3 :], "--html").status in (0, 1, 2, 3)
