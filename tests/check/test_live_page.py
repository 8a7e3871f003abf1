"""The page, in Chromium."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from otel_effects._commands.check.html import listing
from tests.check.samples import WORKED, prose, tagged
from tests.programs import program

expect.set_options(timeout=30_000)

INCIDENT = [
    *(tagged(number, probe="done", root={"model": "big"}) for number in range(1, 201)),
    *(tagged(number, probe="not_done", root={"model": "small"}) for number in range(201, 241)),
    tagged(241, effect="not_done", tool="issue_refund", write={"turn_effect.critical": True}, at=100),
    prose(242, "I've updated the ticket for Zoë."),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), timeout=120_000)


@pytest.fixture
def look(browser, shell):
    """Opens the page for some turns, offline. An error, a dialog or a request for anything else fails the test."""
    trouble, contexts = [], []

    def open_page(turns, *options, **context_options):
        shell.check(turns, "--html", "page.html", *options)
        address = (shell.folder / "page.html").as_uri()
        contexts.append(browser.new_context(offline=True, **context_options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def test_rates_chart_and_tools(look):
    page = look(INCIDENT)
    expect(page.locator("h1")).to_contain_text("Not healthy: the landing rate is 82.6% and should be at least 90%")
    expect(page.locator(".conclusion")).to_contain_text("42 findings in 242 turns")
    expect(page.locator(".health")).to_contain_text(["Misses its", "Too little evidence", "Misses its"])
    expect(page.locator(".rate .value")).to_have_text(["82.6%", "0.8%", "16.7%"])
    expect(page.locator(".rate.probe_failure")).to_contain_text("95% interval 12.5% to 21.9%")
    expect(page.locator(".rate.probe_failure")).to_contain_text("40 of 240 definite probes")
    heights = [dot.bounding_box()["y"] for dot in page.locator(".wide .series.landing .dot").all()]
    assert heights[-1] > heights[0] + 50
    cells = page.locator("#tools tbody tr").first.locator("th, td")
    expect(cells).to_contain_text(["update_ticket", "40 lost_write", "241", "240", "1", "0", "200", "40", "0", "16.7%"])
    expect(page.locator("#tools tbody tr").last).to_contain_text("not probed")


def test_a_finding_has_its_witnesses_side_by_side_and_leads_to_its_trace(look):
    page = look([prose(1)], "--trace-url", "https://traces.example/t/{trace_id}?a=1&b=2")
    witnesses = page.locator(".witness")
    expect(witnesses).to_contain_text(["I've updated the ticket.", "the ticket is locked", "not probed"])
    boxes = [each.bounding_box() for each in witnesses.all()]
    assert len({box["y"] for box in boxes}) == 1
    assert boxes[0]["x"] < boxes[1]["x"] < boxes[2]["x"]
    expect(page.locator("footer a")).to_have_attribute("href", f"https://traces.example/t/{1:032x}?a=1&b=2")


def test_filters(look):
    page = look(INCIDENT, "--by", "model")
    showing = page.locator(".finding:visible")
    expect(page.locator(".like .amount")).to_have_text(["1", "40", "1"])
    expect(showing).to_have_count(5)
    expect(showing.first).to_contain_text("critical")
    page.click(".more:visible")
    expect(showing).to_have_count(30)
    page.select_option("[name=kind]", "masked_failure")
    expect(showing).to_have_count(2)
    page.check("[name=critical]")
    expect(showing).to_contain_text(["issue_refund"])
    page.fill("[name=text]", "ZOË")
    expect(page.locator("#none")).to_be_visible()
    page.uncheck("[name=critical]")
    expect(page.locator("#count")).to_have_text("1 of 42")
    page.click("[type=reset]")
    expect(page.locator("#count")).to_have_text("42 of 42")
    page.click("#groups tr:has-text('small') a")
    expect(page.locator("#count")).to_have_text("40 of 42")
    page.click("#tools tr:has-text('issue_refund') .chip")
    expect(page.locator("#count")).to_have_text("1 of 42")


def test_the_address_holds_the_filters_through_a_reload_and_the_back_button(look):
    page = look(INCIDENT)
    count = page.locator("#count")
    page.select_option("[name=kind]", "masked_failure")
    page.locator("[name=text]").press_sequentially("zoë")
    assert page.evaluate("location.hash") == "#lists?text=zo%C3%AB&kind=masked_failure"
    page.reload()
    expect(count).to_have_text("1 of 42")
    expect(page.locator("[name=text]")).to_have_value("zoë")
    for expected in ("2 of 42", "42 of 42"):
        page.go_back()
        expect(count).to_have_text(expected)
    page.goto(page.url.partition("#")[0] + "#lists?tool=no_such_tool")
    expect(count).to_have_text("0 of 42")


def test_like_findings_are_grouped_and_found_by_field_and_kept_attribute(look, shell):
    def lost(number, field):
        return tagged(number, probe="not_done", write={"probe.fields": field}, root={"customer.id": f"C-{number}"})

    errors = ["Error: ticket 7 is locked", "Error: ticket 812 is locked", "Error: permission denied"]
    turns = [*(prose(n, results=[error]) for n, error in enumerate(errors, 1)), lost(4, "address.city"), lost(5, "zip")]
    page = look(turns, "--config", shell.file("keep: [customer.id]", "config.yaml"))
    expect(page.locator(".like .amount")).to_have_text(["2", "1", "1", "1"])
    expect(page.locator(".traits")).to_contain_text(["is locked", "zip", "address.city", "permission denied"])
    for words, other in (("address.city", "customer.id C-4"), ("c-5", "Fields that differ: zip")):
        page.fill("[name=text]", words)
        expect(page.locator(".finding:visible")).to_contain_text([other])
        expect(page.locator("#count")).to_have_text("1 of 5")


def test_unknown_and_unread_turns_open_with_their_reasons_and_evidence(look):
    page = look([prose(1, results=[""]), prose(2, reply=None, tool="add_note"), tagged(3)])
    page.click(".legend .unknown a")
    expect(page.locator(".like:visible .about")).to_contain_text(["A write answered with nothing."])
    evidence = page.locator(".turn:visible").locator("dd, .witness")
    expect(evidence).to_contain_text(["Raise ticket 7.", "I've updated", '{"id": 7}', "empty response", "not probed"])
    page.click("[type=reset]")
    page.select_option("[name=tool]", "add_note")
    expect(page.locator(".turn:visible h4")).to_have_text(["unread: no_content"])


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return json.loads(path.read_text())


def test_marks_go_from_the_page_to_a_precision_and_are_carried_on(look, shell):
    turns, file = [prose(number) for number in range(1, 9)], shell.folder / "marks.json"
    page = look(turns)
    page.click("text=Mark a fair sample")
    page.locator("#sample .mark button").first.click()
    for key in "rwwr":
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#marked")).to_have_text("Marked 2 right, 2 wrong")
    page.locator("#sample [aria-pressed=true]").last.click()
    ids = sorted(record["findings"][0]["id"] for record in shell.check(turns, "--json").records)
    assert saved(page, file) == {"otel_effects_marks": 1, "marks": {ids[0]: "right", ids[1]: "wrong", ids[2]: "wrong"}}

    # Another browser, on fewer turns: it is given the file, and loses none of its marks.
    page = look(turns[:7], "--marks", "marks.json")
    expect(page.locator("#precision tbody tr").first).to_contain_text("masked_failure")
    elsewhere = shell.file(json.dumps({"otel_effects_marks": 1, "marks": {"f" * 16: "right"}}), "other.json")
    page.set_input_files("#file", shell.folder / elsewhere)
    expect(page.locator("#loaded")).to_have_text("Loaded 1 mark, 0 of them for this page.")
    page.set_input_files("#file", shell.folder / "input.jsonl")
    expect(page.locator("#loaded")).to_contain_text("input.jsonl was not loaded")
    assert list(saved(page, file)["marks"]) == [*ids[:3], "f" * 16]
    assert shell.check(turns, "--marks", file).line("    masked_failure").startswith("masked_failure 8 1 2 5 33.3%")


def test_users_text_stays_text(look):
    markup = "\"'></script></title><img src=x onerror=alert(1)><b id=made>&amp;"
    turns = [
        prose(1, f"I've updated the ticket. {markup}", [f"Error: {markup}"], asks=markup, agent=markup),
        tagged(2, probe="not_done", tool=markup, resource={markup: markup}, write={"probe.reason": markup}),
        prose(3, None, [markup], asks=markup, tool=markup),
    ]
    page = look(turns, "--by", markup)
    expect(page.locator("img, #made")).to_have_count(0)
    expect(page.locator("#tools tbody th", has_text=markup)).to_have_count(1)
    expect(page.locator(".witness code", has_text=markup)).not_to_have_count(0)
    page.click("#tools .chip:has-text('lost_write')")
    expect(page.locator("[name=tool]")).to_have_value(markup)
    expect(page.locator(".finding:visible h4")).to_have_text([f"lost_write on {markup}"])


def test_what_is_unknown_is_not_drawn_as_zero(look):
    page = look([prose(1, results=[WORKED], at=0), prose(2, at=1), prose(3, at=9)])
    expect(page.locator(".rate .value")).to_have_text(["no value", "66.7%", "no value"])
    expect(page.locator(".wide .series.divergence .line")).to_have_count(2)
    expect(page.locator(".series.landing, .series.probe_failure")).to_have_count(0)


def test_an_empty_input_is_not_good_news(look):
    page = look([])
    expect(page.locator("h1")).to_have_text("No turn was found.")
    expect(page.locator(".caveat")).to_have_text("The input holds no spans and no recorded turns.")


def test_a_group_that_could_not_be_read_has_no_count_of_findings(look, shell):
    turns = [prose(1, results=[WORKED], agent="read"), prose(2, reply=None, agent="silent")]
    expect(look(turns, "--by", "agent").locator("#groups td:nth-child(3)")).to_have_text(["0", "not judged"])
    assert shell.check(turns, "--by", "agent").line("silent").startswith("silent 1 not judged")


def test_a_flood_of_one_finding_does_not_hide_a_rare_one(look, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FINDINGS", 10)
    monkeypatch.setattr(listing, "SAMPLE_SIZE", 0)
    page = look(INCIDENT)
    expect(page.locator("#findings .note")).to_contain_text("holds 10 of 42 findings")
    expect(page.locator(".finding[data-kind=masked_failure]")).to_have_count(2)


def test_it_fits_a_phone_and_reads_without_scripts(look):
    turns = [*INCIDENT, prose(300, "I've updated the ticket " + "x" * 3000, tool="update_ticket_" + "y" * 300)]
    page = look(turns, viewport={"width": 375, "height": 700}, java_script_enabled=False)
    for summary in page.locator(".like > summary").all():
        summary.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator(".finding:visible")).to_have_count(43)
    assert page.locator(".series.landing .dot:visible").last.bounding_box()["x"] < 375
