"""Routing, sampling and caches: references, and right and wrong ways to compute them."""

import numpy as np
from references import softmax
from right import accumulator


def top_k(logits, k):
    return _chosen(logits, lambda shares: np.argsort(-shares, kind="stable")[:, :k])


def distinct_experts(results, logits, k):
    ordered = np.sort(results[1])
    assert (ordered[:, 1:] != ordered[:, :-1]).all(), "an expert was chosen twice"


def possible_tokens(tokens, probabilities):
    chosen = np.take_along_axis(probabilities, tokens[:, None], axis=1)
    assert (chosen > 0).all(), "a token with no chance was drawn"


def store(cache, rows, slots):
    cache[slots[slots >= 0]] = rows[slots >= 0]


def count_experts(ids, experts, workspace):
    return np.bincount(ids, minlength=experts)


def add_reversed(x, out):
    out[...] = x + x[::-1]


def _chosen(logits, choose):
    shares = softmax(accumulator(logits))
    ids = choose(shares)
    return np.take_along_axis(shares, ids, axis=1), ids


def right_top_k__last_of_equals(logits, k):
    return _chosen(logits, lambda shares: np.argsort(shares, kind="stable")[:, ::-1][:, :k])


def right_top_k__by_the_logits(logits, k):
    return _chosen(logits, lambda _: np.argsort(-accumulator(logits))[:, :k])


def wrong_top_k__of_the_first_experts(logits, k):
    return _chosen(logits, lambda shares: np.argsort(-shares[:, :256])[:, :k])


def wrong_top_k__clears_the_chosen_with_zero(logits, k):
    def choose(shares):
        left, ids = np.nan_to_num(shares), []
        for _ in range(k):
            ids.append(left.argmax(axis=1))
            left[np.arange(len(left)), ids[-1]] = 0
        return np.stack(ids, axis=1)

    return _chosen(logits, choose)


def wrong_top_k__ids_in_reverse(logits, k):
    weights, ids = top_k(logits, k)
    return weights, ids[:, ::-1]


def right_sample__by_a_race(probabilities):
    waits = np.random.default_rng().exponential(size=probabilities.shape)
    return (probabilities / waits).argmax(axis=1)


def wrong_sample__one_token_late(probabilities):
    tokens = right_sample__by_a_race(probabilities)
    return np.minimum(tokens + 1, probabilities.shape[1] - 1)


def right_store__last_first(cache, rows, slots):
    store(cache, rows[::-1], slots[::-1])


def wrong_store__stops_at_padding(cache, rows, slots):
    count = np.argmax(slots < 0) if (slots < 0).any() else len(slots)
    store(cache, rows[:count], slots[:count])


def right_count_experts__clears_up(ids, experts, workspace):
    counts = wrong_count_experts__leaves_its_counts(ids, experts, workspace)
    workspace[:] = 0
    return counts


def wrong_count_experts__leaves_its_counts(ids, experts, workspace):
    np.add.at(workspace, ids, 1)
    return workspace.astype(np.int64)


def right_add_reversed__from_a_copy(x, out):
    np.add(x[::-1].copy(), x, out=out)


def wrong_add_reversed__half_by_half(x, out):
    half = len(x) // 2
    out[:half] = x[:half] + x[::-1][:half]
    out[half:] = x[half:] + x[::-1][half:]
