"""`help()` describes every parameter in place, and its examples run."""

import doctest
import inspect
import re

import pytest

import roughclust as rc
from roughclust._public import PUBLIC

CLASSES = [cls for cls in PUBLIC.values() if hasattr(cls, "get_params")]


@pytest.mark.parametrize("cls", CLASSES)
def test_every_parameter_is_described(cls):
    described = re.findall(r"^    (\w+): ", cls.__doc__.split("Args:")[1].split("\n\n")[0], re.M)
    assert described == list(inspect.signature(cls).parameters)
    assert "As in" not in cls.__doc__


@pytest.mark.parametrize("named", [*CLASSES, rc.read, rc.audit, rc.rough.reducts])
def test_the_example_runs(named):
    example = doctest.DocTestParser().get_doctest(named.__doc__, {}, named.__name__, None, None)
    assert f"{named.__name__}(" in named.__doc__
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples))
    assert example.examples
