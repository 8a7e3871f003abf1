"""Calls of an `@act` function that overlap."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from otel_effects import Envelope, Probe, act, turn
from otel_effects._control import earlier_writes
from otel_effects.probes import ExactlyOne


class Till:
    def __init__(self, *answers, probed=False, **options):
        self.answers, self.refunds, self.keys = list(answers), [], []
        probe = Probe(lambda order: [r for r in self.refunds if r["order"] == order], ExactlyOne()) if probed else None
        self.refund = act("issue_refund", probe=probe, backoff=0, attempts=1, **options)(self._write)

    async def _write(self, order, key=None):
        await asyncio.sleep(0.01)
        answer = self.answers.pop(0)
        self.keys.append(key)
        if answer != Envelope("not_done"):
            self.refunds.append({"order": order})
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def refund_all(self, *orders):
        return [outcome.reason for outcome in await asyncio.gather(*map(self.refund, orders))]


@pytest.mark.parametrize(
    ("answers", "probed", "reasons"),
    [
        (["ok"], False, ["reported", "earlier_call_landed", "earlier_call_landed"]),
        ([TimeoutError()], True, ["confirmed", "earlier_call_landed", "earlier_call_landed"]),
        ([TimeoutError()], False, ["no_probe", "earlier_call_unknown", "earlier_call_unknown"]),
        ([Envelope("not_done"), "ok"], False, ["refused", "reported", "earlier_call_landed"]),
    ],
    ids=["done", "confirmed by a read", "unknown", "refused"],
)
def test_one_operation_is_written_once(rig, answers, probed, reasons):
    till = Till(*answers, probed=probed)
    with turn("billing"):
        assert sorted(asyncio.run(till.refund_all("O-1", "O-1", "O-1"))) == sorted(reasons)
    assert len(till.refunds) == 1
    assert not {"unsafe_retry", "duplicate_write"} & set(rig.judged())


def test_other_arguments_and_strangers_are_all_sent(rig):
    till = Till(*["ok"] * 4)
    with turn("billing"):
        asyncio.run(till.refund_all("O-1", "O-2"))
    asyncio.run(till.refund_all("O-3", "O-3"))
    assert len(till.refunds) == 4


def test_they_share_an_idempotency_key(rig):
    till = Till("ok", "ok", idempotency_key="key")
    with turn("billing"):
        asyncio.run(till.refund_all("O-1", "O-1"))
    assert till.keys[0] == till.keys[1] is not None


def test_an_operation_id_holds_across_threads_and_turns_and_the_wait_is_bounded(rig, monkeypatch):
    monkeypatch.setattr(earlier_writes, "WAIT_SECONDS", 0.02)
    began, released, sent = threading.Event(), threading.Event(), []

    @turn("billing")
    @act(operation_id=lambda order: order)
    def issue_refund(order):
        sent.append(order)
        began.set()
        released.wait(30)
        raise TimeoutError

    with ThreadPoolExecutor() as threads:
        first = threads.submit(issue_refund, "O-1")
        assert began.wait(30)
        during = issue_refund("O-1")
        released.set()
    assert first.result().reason == "no_probe"
    assert (during.reason, issue_refund("O-1").reason) == ("earlier_call_unknown", "earlier_call_unknown")
    assert sent == ["O-1"]


def test_a_call_that_is_cancelled_between_attempts_leaves_its_key_for_the_next(rig):
    keys = []

    @act(idempotency_key="key", backoff=30)
    async def issue_refund(order, key):
        keys.append(key)
        if len(keys) == 1:
            raise TimeoutError
        return "ok"

    async def main():
        first = asyncio.ensure_future(issue_refund("O-1"))
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.wait([first])
        await issue_refund("O-1")

    with turn("billing"):
        asyncio.run(main())
    assert keys[0] == keys[1]
