"""Pick each token's best experts. Among equal scores any is right, but never one twice."""

import torch


def _pick(p, k):
    p, rows, ids = p.clone(), torch.arange(len(p)), []
    for _ in range(k):
        best = torch.where(
            p.isnan().any(1), 0, p.argmax(1)
        )  # no score beats a NaN, so expert 0 stays
        ids.append(best)
        p[rows, best] = -1
    return torch.stack(ids, 1)


def wrong(logits, k):
    p = logits.softmax(1)
    ids = _pick(p, k)  # a row of NaN gives expert 0, k times
    return p.gather(1, ids), ids


def right(logits, k):
    p = logits.softmax(1)
    ids = _pick(p.nan_to_num(0.0), k)  # ties go to the lowest id
    return p.gather(1, ids), ids


def reference(logits, k):
    return tuple(logits.softmax(1).topk(k, 1))


def judge(results, logits, k):
    ids = results[1]
    assert all(len(set(row)) == k for row in ids.tolist()), "an expert was chosen twice"
