"""Real HTTP clients, boto3 and Stripe against a server on loopback: their redirects, retries and not-found errors."""

import asyncio
import json
import socket
import urllib.request
from contextlib import suppress

import aiohttp
import boto3
import httpx
import pytest
import requests
import stripe
import urllib3
from botocore.config import Config

from otel_effects import act, effect, turn
from otel_effects._classify.results import decode_result
from otel_effects.probes import ABSENT, ExactlyOne
from tests.probes.serving import serving
from tests.probes.test_comparing import WANTED
from tests.probes.test_proof import HTML, MISSING, PAGE, UNPROVEN, call, times_sent


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(stripe, "enable_telemetry", False)


@pytest.fixture
def refusing_url():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


async def by_aiohttp(url):
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await session.post(url)


def wrapped(url):
    try:
        requests.post(url).raise_for_status()
    except requests.HTTPError as error:
        raise RuntimeError(f"HTTP {error.response.status_code}") from error


HTTPX = httpx.Client(follow_redirects=True, trust_env=False)
POSTS = {
    "requests": lambda url: requests.post(url).raise_for_status(),
    "requests, returned": lambda url: requests.post(url),
    "httpx": lambda url: HTTPX.post(url).raise_for_status(),
    "httpx, returned": lambda url: HTTPX.post(url),
    "aiohttp": lambda url: asyncio.run(by_aiohttp(url)),
    "urllib": lambda url: urllib.request.urlopen(url, b""),
    "urllib3": lambda url: urllib3.request("POST", url),
}


def acted(post, url):
    with turn("billing"):
        outcome = act("issue_refund", backoff=0)(lambda: post(url))()
    return outcome.status, outcome.attempts


@pytest.mark.parametrize("post", [*POSTS.values(), wrapped], ids=[*POSTS, "wrapped"])
@pytest.mark.parametrize("then", [429, 404, "refused"])
def test_a_failure_after_a_303_is_unknown(rig, refusing_url, post, then):
    redirect = 303, b"", {"Location": refusing_url if then == "refused" else "/refunds/1"}
    with serving(lambda request: redirect if request.command == "POST" else (then, {}, {})) as url:
        assert acted(post, url) == ("unknown", 1)
    assert rig.attributes("effect")["turn_effect.status"] == "unknown"


@pytest.mark.parametrize("client", POSTS)
def test_a_write_that_was_itself_refused_is_sent_again(rig, client):
    with serving(lambda _: (429, {}, {})) as url:
        assert acted(POSTS[client], url) == ("not_done", 3)


@pytest.mark.parametrize("client", ["httpx", "aiohttp", "urllib"])
def test_a_write_that_never_left_is_sent_again(rig, refusing_url, client):
    assert acted(POSTS[client], refusing_url) == ("not_done", 3)


@pytest.mark.parametrize("client", ["requests", "httpx", "aiohttp"])
def test_a_307_carries_nothing_out(rig, client):
    with serving(lambda request: (307, b"", {"Location": "/v2"}) if request.path == "/" else (429, {}, {})) as url:
        assert acted(POSTS[client], url) == ("not_done", 3)


def test_a_303_that_is_not_followed_is_no_failure(rig):
    with serving(lambda _: (303, b"", {"Location": "/1"})) as url, suppress(httpx.HTTPStatusError):
        effect("issue_refund")(lambda: HTTPX.post(url, follow_redirects=False).raise_for_status())()
    assert rig.attributes("effect")["turn_effect.status"] == "unknown"


def then_reads(url):
    requests.post(url)
    requests.get(url).raise_for_status()


def tries_again(url):
    try:
        requests.post(url)
    except requests.ConnectionError:
        requests.post(url).raise_for_status()


def with_a_retrying_adapter(url):
    with requests.Session() as session:
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(1, allowed_methods=None)))
        session.post(url).raise_for_status()


@pytest.mark.parametrize(
    ("post", "first"), [(then_reads, (201, {}, {})), (tries_again, None), (with_a_retrying_adapter, None)]
)
def test_a_refusal_of_the_tools_second_request_says_nothing_of_its_first(rig, post, first):
    answers = iter([first])
    with serving(lambda _: next(answers, (429, {}, {}))) as url:
        assert acted(post, url) == ("unknown", 1)


@pytest.mark.parametrize("get", [requests.get, HTTPX.get], ids=["requests", "httpx"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((200, PAGE, {"Link": '</2>; rel="next"'}), UNPROVEN),
        ((200, PAGE, {"Age": "9"}), ("unknown", "cached")),
        ((404, HTML, {}), ("unknown", "unreadable")),
        (MISSING, ("not_done", "absent")),
    ],
)
def test_a_users_own_read(rig, get, answer, expected):
    def raising():
        response = get(url)
        response.raise_for_status()
        return response

    with serving(lambda _: answer) as url:
        for read in raising, lambda: get(url):
            call("add_comment", read, ExactlyOne(body="new"))
            assert rig.probed() == expected
        assert times_sent(raising, ExactlyOne(body="new")) == 1


def aws(service, url):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    return boto3.client(service, endpoint_url=url, config=Config(retries={"total_max_attempts": 1}), **keys)


def s3_error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode(), {}


@pytest.mark.parametrize(
    ("operation", "answer", "expected"),
    [
        ("get_object", s3_error(404, "NoSuchKey"), ("not_done", "absent")),
        ("head_object", (404, b"", {}), ("not_done", "absent")),
        ("get_object", s3_error(404, "NoSuchBucket"), ("unknown", "read_failed")),
        ("get_object", s3_error(403, "AccessDenied"), ("unknown", "forbidden")),
        ("get_object", (404, HTML, {"Content-Type": "text/html"}), ("unknown", "unreadable")),
    ],
)
def test_s3(rig, operation, answer, expected):
    with serving(lambda _: answer) as url:
        read = getattr(aws("s3", url), operation)
        call("upload_report", lambda id: read(Bucket="reports", Key=id), {"ContentLength": 5})
    assert rig.probed() == expected


@pytest.mark.parametrize(
    ("service", "read", "code", "status"),
    [
        ("ssm", lambda client: client.get_parameter(Name="a"), "ParameterNotFound", "not_done"),
        ("dynamodb", lambda client: client.scan(TableName="tickets"), "ResourceNotFoundException", "unknown"),
    ],
)
def test_an_aws_400_is_absence_only_if_it_names_what_was_read(rig, service, read, code, status):
    with serving(lambda _: (400, {"__type": code}, {})) as url:
        client = aws(service, url)
        call("create_thing", lambda: read(client), WANTED)
    assert rig.probed()[0] == status


def refunds_at(url):
    return stripe.StripeClient("sk_test_0", base_addresses={"api": url}, max_network_retries=0).v1.refunds


def stripe_error(status, **fields):
    return status, json.dumps({"error": {"type": "invalid_request_error", "message": "no", **fields}}).encode(), {}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (stripe_error(404, code="resource_missing"), ("not_done", "absent")),
        (stripe_error(403), ("unknown", "forbidden")),
        ((404, HTML, {}), ("unknown", "unreadable")),
    ],
)
def test_stripe_errors(rig, answer, expected):
    with serving(lambda _: answer) as url:
        call("create_refund", lambda id: refunds_at(url).retrieve(id), {"amount": 25})
    assert rig.probed() == expected


@pytest.mark.parametrize(
    ("amounts", "has_more", "expect", "expected"),
    [
        ([10], True, ExactlyOne(amount=25), UNPROVEN),
        ([10], False, ExactlyOne(amount=25), ("not_done", "mismatch")),
        ([25], True, ExactlyOne(amount=25), ("done", "match")),
        ([], False, ABSENT, ("unknown", "unverifiable")),
    ],
)
def test_stripe_lists(rig, amounts, has_more, expect, expected):
    data = [{"object": "refund", "id": "re_1", "amount": amount} for amount in amounts]
    with serving(lambda _: (200, {"object": "list", "data": data, "has_more": has_more}, {})) as url:
        call("create_refund", lambda: refunds_at(url).list(), expect, before=False)
    assert rig.probed() == expected


def test_stripe_may_have_retried_before_its_429(rig):
    with serving(lambda _: stripe_error(429)) as url:
        assert acted(lambda url: refunds_at(url).create({"charge": "ch_1"}), url) == ("unknown", 1)


def _message_of(send, url):
    try:
        send(url)
    except Exception as error:
        return str(error)
    raise AssertionError("it did not fail")


@pytest.mark.parametrize(
    "send",
    [
        lambda url: httpx.post(url).raise_for_status(),
        lambda url: requests.post(url, timeout=10).raise_for_status(),
        lambda url: asyncio.run(by_aiohttp(url)),
        lambda url: urllib.request.urlopen(url, b"", timeout=10),
    ],
    ids=["httpx", "requests", "aiohttp", "urllib"],
)
@pytest.mark.parametrize(
    ("status", "expected"),
    [(404, "not_done"), (422, "not_done"), (503, "not_done"), (502, "unknown"), (None, "unknown")],
)
def test_the_bare_message_of_a_client_s_error_is_a_failure(send, status, expected):
    def answer(request):
        if status is None:
            request.connection.shutdown(socket.SHUT_RDWR)
        return status or 200, b"", {}

    with serving(answer) as url:
        report = decode_result(_message_of(send, url), "top_up_balance")
    assert (report.status, report.error is not None) == (expected, True)
