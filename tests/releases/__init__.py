"""What each release wrote and shipped. `make release-fixtures` adds a release's folder."""

import json
import tarfile
from functools import cache

import pytest

from tests.programs import ROOT

RELEASES = sorted((ROOT / "tests" / "data" / "releases").iterdir())

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def recorded(release, name):
    return json.loads((release / name).read_bytes())


@cache
def shipped(release):
    """The text of its README, docs, examples, dashboards and configs, by path."""
    with tarfile.open(release / "shipped.tar.gz") as archive:
        return {each.name: archive.extractfile(each).read().decode() for each in archive if each.isfile()}


def unpack(release, folder):
    for name, text in shipped(release).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder
