import mgraph


def test_the_plugin_keeps_the_contract():
    assert "proper_draws_vary" in mgraph.check_imputer("neighbours")
