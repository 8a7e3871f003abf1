"""Under `OTEL_CONFIG_FILE` the SDK takes its sampler from the file, and loads plug-ins from a group of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

CONFIG = """
file_format: "1.0"
tracer_provider:
  processors: [{simple: {exporter: {console: }}}]
  sampler: {SAMPLER}
"""
PROGRAM = """
import otel_effects
from opentelemetry import trace

verdicts, sampled = [], 0
processor = otel_effects.install(on_verdict=verdicts.append)
tracer = trace.get_tracer("app")
for _ in range(20):
    with tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}) as span:
        sampled += span.get_span_context().trace_flags.sampled
        tracer.start_span("write", attributes={"turn_effect.tool": "update_ticket", "turn_effect.status": "done"}).end()
processor.force_flush()
print(sum(verdict.verdict == "reported" for verdict in verdicts), sampled)
"""


@pytest.mark.parametrize(
    ("sampler", "judged_and_sampled"),
    [
        ("recording_parentbased_traceidratio: {ratio: 0}", "20 0"),
        ("recording_parentbased_traceidratio: ", "20 20"),
        ("always_record: {root: {parent_based: {root: {trace_id_ratio_based: {ratio: 0}}}}}", "20 0"),
    ],
    ids=["ours", "ours with no ratio", "the SDK's"],
)
def test_a_recording_sampler_named_in_the_file_has_every_turn_judged(sampler, judged_and_sampled, tmp_path):
    file = tmp_path / "otel.yaml"
    file.write_text(CONFIG.replace("SAMPLER", sampler))
    command = [Path(sys.executable).with_name("opentelemetry-instrument"), sys.executable, "-c", PROGRAM]
    environment = {**os.environ, "OTEL_CONFIG_FILE": str(file), "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": "*"}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ran.stdout.splitlines()[-1:] == [judged_and_sampled], ran.stderr
    assert "RecordingSampler" not in ran.stderr
