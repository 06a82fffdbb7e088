import pytest

from bench.studies.endurance import STREAMS, endure


@pytest.mark.parametrize("stream", STREAMS)
def test_the_models_stay_sound_over_many_updates(backend, stream):
    outcome = endure(stream, backend, 50_000)
    assert outcome.least_eigenvalue > 0
    assert outcome.drift < 1e-8
    assert outcome.learns
