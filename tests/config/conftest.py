import pytest
import yaml

from otel_effects._commands.cli import main
from otel_effects._config import Config
from tests.config.rig import Rig, Tickets
from tests.probes.serving import serving


@pytest.fixture
def tickets(monkeypatch):
    store = Tickets()
    with serving(store.answer) as url:
        monkeypatch.setenv("DESK_URL", url)
        yield store


@pytest.fixture
def init(tmp_path, capsys):
    """Returns the drafted file's text and its probes, having checked that it loads."""

    def run(api=None, *more):
        (tmp_path / "api.yaml").write_text(yaml.safe_dump(api))
        out = tmp_path / "out.yaml"
        assert main(["init", *more, *(["--openapi", str(tmp_path / "api.yaml")] if api else []), "-o", str(out)]) == 0
        Config(out)
        return out.read_text(), yaml.safe_load(out.read_text())["probes"] or {}

    return run


@pytest.fixture
def watch(tmp_path):
    """Gives a processor for the text of a configuration file."""
    rigs = []

    def make(text, **settings):
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        rigs.append(Rig(tmp_path / "config.yaml", **settings))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.provider.shutdown()
