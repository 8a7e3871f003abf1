"""The page, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from otel_effects._commands.check.html import data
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
    expect(page.locator("h1")).to_have_text("42 findings in 242 turns")
    expect(page.locator(".rate .value")).to_have_text(["82.6%", "0.8%", "16.7%"])
    expect(page.locator(".rate.probe_failure")).to_contain_text("95% interval 12.5% to 21.9%")
    expect(page.locator(".rate.probe_failure")).to_contain_text("40 of 240 definite probes")
    heights = [dot.bounding_box()["y"] for dot in page.locator(".wide .series.landing .dot").all()]
    assert heights[-1] > heights[0] + 50
    cells = page.locator("#tools tbody tr").first.locator("th, td")
    expect(cells).to_contain_text(["update_ticket", "241", "240", "1", "0", "200", "40", "0", "40 lost_write"])
    expect(page.locator("#tools tbody tr").last).to_contain_text("not probed")


def test_a_finding_has_its_witnesses_side_by_side_and_leads_to_its_trace(look):
    page = look([prose(1)], "--trace-url", "https://traces.example/t/{trace_id}?a=1&b=2")
    witnesses = page.locator(".witness")
    expect(witnesses).to_contain_text(["I've updated the ticket.", "the ticket is locked", "no probe"])
    boxes = [each.bounding_box() for each in witnesses.all()]
    assert len({box["y"] for box in boxes}) == 1
    assert boxes[0]["x"] < boxes[1]["x"] < boxes[2]["x"]
    expect(page.locator("footer a")).to_have_attribute("href", f"https://traces.example/t/{1:032x}?a=1&b=2")


def test_filters(look):
    page = look(INCIDENT, "--by", "model")
    showing = page.locator(".finding:visible")
    expect(showing).to_have_count(25)
    expect(showing.first).to_contain_text("critical")
    page.click("#more")
    expect(showing).to_have_count(42)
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
    page.click("#groups a[data-group=small]")
    expect(page.locator("#count")).to_have_text("40 of 42")
    page.click("#tools .chip[data-tool=issue_refund]")
    expect(page.locator("#count")).to_have_text("1 of 42")


def test_users_text_stays_text(look):
    markup = "\"'></script></title><img src=x onerror=alert(1)><b id=made>&amp;"
    turns = [
        prose(1, f"I've updated the ticket. {markup}", [f"Error: {markup}"], asks=markup, agent=markup),
        tagged(2, probe="not_done", tool=markup, resource={markup: markup}, write={"probe.reason": markup}),
    ]
    page = look(turns, "--by", markup)
    expect(page.locator("img, #made")).to_have_count(0)
    expect(page.locator("#tools tbody th", has_text=markup)).to_have_count(1)
    expect(page.locator(".witness code", has_text=markup)).not_to_have_count(0)
    page.select_option("[name=tool]", markup)
    expect(page.locator(".finding:visible h3")).to_have_text([f"lost_write on {markup}"])


def test_what_is_unknown_is_not_drawn_as_zero(look):
    page = look([prose(1, results=[WORKED], at=0), prose(2, at=1), prose(3, at=9)])
    expect(page.locator(".rate .value")).to_have_text(["no value", "66.7%", "no value"])
    expect(page.locator(".wide .series.divergence .line")).to_have_count(2)
    expect(page.locator(".series.landing, .series.probe_failure")).to_have_count(0)


def test_an_empty_input_is_not_good_news(look):
    page = look([])
    expect(page.locator("h1")).to_have_text("No turn was found")
    expect(page.locator(".caveat")).to_have_text("The input holds no spans and no recorded turns.")


def test_a_group_that_could_not_be_read_has_no_count_of_findings(look, shell):
    turns = [prose(1, results=[WORKED], agent="read"), prose(2, reply=None, agent="silent")]
    expect(look(turns, "--by", "agent").locator("#groups td:nth-child(3)")).to_have_text(["0", "not judged"])
    assert shell.check(turns, "--by", "agent").line("silent").startswith("silent 1 not judged")


def test_a_flood_of_one_finding_does_not_hide_a_rare_one(look, monkeypatch):
    monkeypatch.setattr(data, "MAX_FINDINGS", 10)
    page = look(INCIDENT)
    expect(page.locator("#findings .note")).to_contain_text("holds 10 of 42 findings")
    expect(page.locator(".finding[data-kind=masked_failure]")).to_have_count(2)


def test_it_fits_a_phone_and_reads_without_scripts(look):
    turns = [*INCIDENT, prose(300, "I've updated the ticket " + "x" * 3000, tool="update_ticket_" + "y" * 300)]
    page = look(turns, viewport={"width": 375, "height": 700}, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator(".finding:visible")).to_have_count(43)
    assert page.locator(".series.landing .dot:visible").last.bounding_box()["x"] < 375
