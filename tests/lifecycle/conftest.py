from functools import cache

import pytest
from lifecycle.samples import NAMES, customers, make


@pytest.fixture(scope="session")
def fitted():
    """Gives the model of a name, fitted to `customers(name)`. Tests must not change it."""
    return cache(lambda name: make(name).fit(customers(name)))


@pytest.fixture(params=NAMES)
def name(request):
    return request.param
