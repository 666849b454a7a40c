import pytest

from roughclust._table import survey
from roughclust.cluster import training


@pytest.fixture
def small_sample(monkeypatch):
    """Makes small tables count as large, in this process."""
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(training, "sample_size", lambda n_clusters: 500)
