"""A program that was written against a release works unchanged."""

import re
from pkgutil import resolve_name

import pytest
from packaging.version import Version

import otel_effects
from otel_effects._commands.cli import main
from otel_effects._common.settings import VARIABLES
from otel_effects._model import names
from scripts.release_fixtures.interface import parameters, usage
from scripts.release_fixtures.programs import programs
from tests.releases import RELEASES, each_release, recorded, shipped, unpack

pytestmark = pytest.mark.full


def docs_of(release):
    return "\n".join(text for name, text in shipped(release).items() if name.endswith(".md"))


@pytest.mark.parametrize(
    ("release", "name"),
    [
        pytest.param(each, name, id=f"{each.name}/{name}")
        for each in RELEASES
        for name in recorded(each, "programs.json")
    ],
)
def test_a_program_of_its_docs_or_examples_gives_what_it_gave_then(release, name, tmp_path):
    assert programs(unpack(release, tmp_path))[name]() == recorded(release, "programs.json")[name]


def still_takes(now, then):
    """Whether each parameter has its place and its default, and each new one can be left out."""
    by_position = [each for each in then if not each.startswith("*")]
    is_optional = ("=" in each or each.startswith("**") for each in {*now} - {*then})
    return now[: len(by_position)] == by_position and {*then} <= {*now} and all(is_optional)


@each_release
def test_every_public_name_takes_the_arguments_that_it_took(release):
    then = recorded(release, "interface.json")["names"]
    now = {name: parameters(resolve_name(name)) for name in then}
    assert {name: now[name] for name in then if then[name] and not still_takes(now[name], then[name])} == {}


@each_release
def test_every_command_has_the_flags_that_it_had(release):
    for command, flags in recorded(release, "interface.json")["flags"].items():
        assert {*flags} <= {*re.findall(r"--?[\w-]+", usage(command))}, command


@each_release
def test_every_metric_has_the_labels_that_it_had(release):
    rows = re.findall(r"^\| `(agent_effects_\w+)` \|(.*?)\|", docs_of(release), re.M)
    then = {(name, tuple(re.findall(r"`(\w+)`", labels))) for name, labels in rows}
    assert len(then) > 15
    assert then <= {(metric.prometheus_name, metric.labels) for metric in names.METRICS}


@each_release
def test_every_attribute_is_still_known(release):
    then = {*re.findall(r"`((?:turn_claim|turn_effect|probe|agent_effects\.turn)\.\w+)`", docs_of(release))}
    assert len(then) > 15
    assert then <= {value for value in vars(names).values() if isinstance(value, str)}


@each_release
def test_every_variable_is_still_read(release):
    then = {name.lower() for name in re.findall(r"OTEL_EFFECTS_(\w+)", docs_of(release))} - {"drill_run"}
    assert set() < then <= {*VARIABLES}


@each_release
def test_the_settings_file_of_its_docs_gives_rules(release, tmp_path, capsys):
    (settings,) = re.findall(r"^```yaml\n(selector:.*?)^```", docs_of(release), re.S | re.M)
    (tmp_path / "settings.yaml").write_text(settings)
    assert main(["rules", "--settings", str(tmp_path / "settings.yaml")]) == 0
    assert 'env="prod"' in capsys.readouterr().out


@each_release
def test_the_version_is_higher_so_that_pip_upgrades(release):
    assert Version(otel_effects.__version__) > Version((release / "version.txt").read_text())
