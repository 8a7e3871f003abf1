"""A probe's span names the fields that source code names, and never one that came from a user's value."""

import dataclasses

import pytest

from otel_effects import Probe, act, effect
from otel_effects.probes import ExactlyOne

FIELD = "role"


@dataclasses.dataclass
class Patch:
    colour: str


def wanted():
    return {"state": "open"}


def share(doc, user, role, changes, patch):
    return {"ok": True}


ARGUMENTS = ("D-1", "Canary", "writer", {"canary": "writer"}, Patch("red"))
USERS = {"D-1": "canary_of_the_store"}


@pytest.mark.parametrize(
    "record", [{"id": 1}, {"Canary": 1, "canary": 1, "acl": {"Canary": 1}}], ids=["absent", "other"]
)
@pytest.mark.parametrize(
    "expect",
    [
        lambda user, role: {user: role},
        lambda user, role: {f"acl.{user}": role},
        lambda user, role: {f"{user}: {user}": role},
        lambda user, role: ExactlyOne({user.lower(): role}),
        lambda doc, role: {USERS[doc]: role},
        lambda changes: changes,
        {"canary": "writer"},
        {"canary@example.com": "writer"},
    ],
)
def test_a_value_is_withheld(rig, expect, record):
    effect(read=lambda doc: [record], expect=expect)(share)(*ARGUMENTS)
    attributes = rig.attributes("probe")
    assert "field [REDACTED]" in str(attributes)
    assert "canary" not in str(attributes).lower()


@pytest.mark.parametrize(
    ("expect", "name"),
    [
        (lambda role: {"acl.level": role}, "acl.level"),
        (lambda role: ExactlyOne(level=role), "level"),
        (lambda role: {FIELD: role}, "role"),
        (lambda: wanted(), "state"),
        (lambda **given: {name: given[name] for name in given if name.startswith("ro")}, "role"),
        (lambda patch: dataclasses.asdict(patch), "colour"),
        ({"state": "open"}, "state"),
    ],
)
def test_a_name_from_source_code_is_shown(rig, expect, name):
    effect(read=lambda doc: [{name: "other"}], expect=expect)(share)(*ARGUMENTS)
    assert rig.attributes("probe")["probe.fields"] == (name,)


def test_the_caller_is_still_told_the_field(rig):
    outcome = act(probe=Probe(lambda doc: {"Canary": "reader"}, lambda user, role: {user: role}))(share)(*ARGUMENTS)
    assert outcome.fields == ("Canary",)
    assert rig.attributes("probe")["probe.fields"] == ("[REDACTED]",)


def test_a_block_s_mapping_shows_only_the_keys_in_its_source(rig):
    user = USERS["D-1"]
    with effect("share", read=lambda: {user: 1, "state": 1}, expect={user: 2, "state": 2}) as write:
        write.report({"ok": True})
    assert sorted(rig.attributes("probe")["probe.fields"]) == ["[REDACTED]", "state"]


@pytest.mark.parametrize(
    ("expect", "record_values", "fields"),
    [
        (lambda role: {"acl": {"level": role, "since": 1}}, False, ("acl.level",)),
        (lambda patch: {"acl": patch}, False, ("acl.colour",)),
        (lambda user, role: {"acl": {user: role}}, False, ("acl",)),
        (lambda changes: {"acl": changes}, False, ("acl",)),
        (lambda changes: {"acl": changes}, True, ("acl.canary",)),
        (lambda role: {"acl": {"first.last" + "@example.com".upper(): role}}, True, ("acl",)),
    ],
)
def test_a_nested_field_is_named_as_far_as_its_keys_may_be_shown(rig, expect, record_values, fields):
    effect(read=lambda doc: {"acl": {"since": 1}}, expect=expect, record_values=record_values)(share)(*ARGUMENTS)
    assert rig.attributes("probe")["probe.fields"] == fields
