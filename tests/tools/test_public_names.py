"""The public surface changes only on purpose, and never loses what a release offered."""

import pkgutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(HERE.parents[1] / "tools")
    import public_names


def pairs(listing):
    sections = (section.splitlines() for section in listing.split("\n\n"))
    return {(owner, name) for owners, *names in sections for owner in owners.split() for name in names}


def test_the_list_is_up_to_date():
    changed = pairs(public_names.listing()) ^ pairs(public_names.LIST.read_text(encoding="utf-8"))
    assert not changed, "If this change is meant, run `python tools/public_names.py`."


def test_what_the_release_offered_is_still_public():
    """That list stands for users' programs, and is never written again."""
    released = pairs((HERE / "public_names_0_1.txt").read_text(encoding="utf-8"))
    assert not released - pairs(public_names.listing())
    assert not [(owner, name) for owner, name in released if not hasattr(pkgutil.resolve_name(owner), name)]
