"""The whole of /metrics, after every row of the verdict table and the turns that people have reported."""

import re

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import generate_latest

from otel_effects import __version__
from tests.processor.replay import replayer
from tests.processor.test_table import ROWS, groups
from tests.processor.watched import Watched
from tests.turns import KEPT, otlp_request, read_turns

SECOND = 10**9


def test_the_exposition(golden):
    provider = TracerProvider(resource=Resource({"service.name": "desk"}), shutdown_on_exit=False)
    app = Watched(provider=provider, critical=["pay"])
    for claim, effect, probe in map(groups, ROWS):
        with app.span({**claim, "gen_ai.agent.name": "billing"}), app.span(effect):
            app.start(probe, start_time=SECOND).end(2 * SECOND)
    for turn in read_turns(KEPT["reported"]):
        replayer(otlp_request(turn))(provider)
    assert provider.force_flush()
    text = generate_latest(app.registry).decode()
    provider.shutdown()

    lines = re.sub(r"(?m)^(agent_effects_last_finding\S+) (?!0\.0$).*", r"\1 NOW", text).splitlines()
    lines = [line.replace(f'version="{__version__}"', 'version="THIS"') for line in lines]
    # Series come in the order in which they were first counted, which depends on the worker's timing.
    golden("metrics.txt", [line for line in lines if line[0] == "#"] + sorted(line for line in lines if line[0] != "#"))
