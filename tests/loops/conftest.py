import random

import pytest

from tests.loops.loop import files, server
from tests.processor.conftest import watch  # noqa: F401


@pytest.fixture(params=["processor", "server", "shuffled file"])
def door(request, watch):  # noqa: F811
    """Each entry point in turn, with a `tracer`, `judged()`, and every verdict in `seen`."""
    if request.param == "processor":
        return watch()
    if request.param == "server":
        return server()
    sent = files()
    sent.order = lambda spans: random.Random(1).sample(spans * 2, 2 * len(spans))
    return sent
