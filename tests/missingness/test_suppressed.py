import pytest
from helpers import hide, linear

from mgraph import discover


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize("correlation", [0.8, 0.98])
def test_two_correlated_causes_with_opposite_signs_are_both_found(rng, correlation, holes):
    data = linear(rng, 1500, a={}, b={}, y={"a": 0.3}, child={"a": 1}, other={})
    data["b"] = correlation * data["a"] + (1 - correlation**2) ** 0.5 * data["b"]
    # The first weight makes b alone independent of the gap.
    gap = data["b"] * correlation - data["a"]
    data["y"] = hide(rng, data["y"], gap / gap.std() + rng.normal(size=1500) > 0)
    data["a"] = data["a"].mask(rng.random(1500) < holes)
    assert discover(data, missing="testwise").missingness_causes["y"] == ["a", "b"]
