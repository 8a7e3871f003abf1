import pytest

from tests.config.rig import Rig, Tickets
from tests.probes.serving import serving


@pytest.fixture
def tickets(monkeypatch):
    store = Tickets()
    with serving(store.answer) as url:
        monkeypatch.setenv("DESK_URL", url)
        yield store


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
