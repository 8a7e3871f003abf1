"""The quick form of benchmarks/check_memory.py: with every bound made small, memory levels off early."""

import json
import tracemalloc

import pytest

from tests.programs import ROOT

LINES = [json.loads(line) for line in (ROOT / "tests" / "data" / "ledger-v1.jsonl").read_text().splitlines()]
BOUNDS = {
    "_commands.shared.inputs._REMEMBERED_TURNS": 20,
    "_commands.shared.output._RUN_BYTES": 5_000,
    "_commands.shared.output._MAX_RUNS": 3,
    "_commands.check.html.listing.MAX_FINDINGS": 10,
    "_commands.check.html.listing.MAX_TURNS": 10,
    "_commands.check.html.listing.SAMPLE_SIZE": 3,
}


@pytest.mark.slow
def test_memory_does_not_grow_with_the_input(shell, monkeypatch):
    for name, bound in BOUNDS.items():
        monkeypatch.setattr(f"otel_effects.{name}", bound)

    def peak(turns):
        name = shell.file([LINES[number % len(LINES)] | {"trace_id": f"{number:032x}"} for number in range(turns)])
        tracemalloc.start()
        try:
            assert shell.run("check", name, "--html", "--csv", "out.csv", "--by", "model", "--explain").status == 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(20)  # imports and caches
    # Buffers and garbage move the peak by about 150 kB. Keeping each turn would add several megabytes.
    assert peak(2_500) < peak(500) + 400_000
