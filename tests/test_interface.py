"""What each release offered is still offered. More may be added."""

import json

import pytest

from tests.support import ROOT, interface

RELEASES = [json.loads(p.read_text()) for p in sorted(ROOT.glob("tests/formats/*-interface.json"))]
NEW_DEFAULTS = {
    # The report chooses by the dataset's size where it showed 18 images of each split.
    ("write_report", "samples"): "None",
    ("report", "--samples"): "None",
    # No preset still means `default`.
    ("build", "--config"): "None",
    ("check", "--config"): "None",
}


def expected(owner, name, details):
    return details | (
        {"default": NEW_DEFAULTS[owner, name]} if (owner, name) in NEW_DEFAULTS else {}
    )


@pytest.mark.parametrize(
    ("name", "released"), [row for r in RELEASES for row in r["names"].items()]
)
def test_a_public_name_takes_its_arguments(name, released):
    present = interface.names()[name]
    for argument, details in released.items():
        assert present[argument] == expected(name, argument, details), argument
    by_place = [key for key, details in released.items() if "POSITIONAL" in details["kind"]]
    assert list(present)[: len(by_place)] == by_place
    assert all("default" in present[added] for added in present.keys() - released.keys())


@pytest.mark.parametrize(
    ("command", "released"), [row for r in RELEASES for row in r["flags"].items()]
)
def test_a_command_takes_its_flags(command, released):
    present = interface.flags()[command]
    for flag, details in released.items():
        assert set(details["choices"] or []) <= set(present[flag]["choices"] or []), flag
        assert present[flag] | {"choices": details["choices"]} == expected(command, flag, details)
    assert not any(present[added]["required"] for added in present.keys() - released.keys())
