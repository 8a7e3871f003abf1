"""A sync caller that is given an async read."""

import asyncio

import pytest

from otel_effects._common.steps import ReadStep, perform


def step(read, *, timeout=30.0, loop=None):
    return ReadStep(read, is_async=True, timeout=timeout, loop=loop, is_timed=False)


async def loop_of_read():
    return asyncio.get_running_loop()


def test_with_no_loop_the_read_gets_one_that_is_then_closed():
    assert perform(step(loop_of_read)).is_closed()


def test_from_a_worker_thread_the_read_runs_on_the_applications_loop():
    async def application():
        loop = asyncio.get_running_loop()
        assert await asyncio.to_thread(perform, step(loop_of_read, loop=loop)) is loop

    asyncio.run(application())


def test_a_read_that_hangs_times_out():
    with pytest.raises(asyncio.TimeoutError):
        perform(step(lambda: asyncio.Event().wait(), timeout=0.01))


def test_a_caller_that_blocks_the_loop_is_refused():
    async def application():
        perform(step(loop_of_read))

    with pytest.raises(RuntimeError, match="blocks the event loop"):
        asyncio.run(application())
