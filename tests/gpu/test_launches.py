"""The counts of `tests/bench/run.sh launches`. Unlike times, they are the same on every machine."""

import pytest
from bench.launches import launch_counts, planned_cache


@pytest.mark.slow
def test_a_decode_step_is_one_graph_of_few_kernels_and_a_micro_batch_never_waits(tmp_path):
    results = launch_counts(tmp_path)
    # A layer has four matmuls, and a token needs a launch, so less would be a counting bug.
    assert 4 < results["decode_kernels_per_layer"] <= 13
    assert results["decode_kernels_per_layer"] < results["decode_kernels_per_layer_lora"] <= 21
    assert 1 <= results["decode_host_launches_per_token"] <= 2
    assert results["syncs_per_micro_batch"] == 0


def test_llama_8b_gets_a_large_cache_within_its_card(tmp_path):
    results = planned_cache(tmp_path)
    for new_tokens in (2048, 8192):
        assert results[f"cache_tokens_{new_tokens}"] >= 350_000
        assert results[f"card_share_{new_tokens}"] <= 0.93
