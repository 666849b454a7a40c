"""The ablation benchmark names private parts of the package, so it must move with them."""

import pkgutil

import pytest

from benchmarks.ablation import RULES, turned_off


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_switch_replaces_something_that_exists(rule):
    def targets():
        return [pkgutil.resolve_name(f"roughclust.{name}") for name in rule.switches]

    before = targets()
    with turned_off(rule):
        assert all(repr(now) != repr(usual) for now, usual in zip(targets(), before, strict=True))
    assert repr(targets()) == repr(before)
