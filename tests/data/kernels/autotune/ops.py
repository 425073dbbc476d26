"""Scale rows in place. The first call with a size tries two configurations on its array."""

_tuned = {"wrong": set(), "right": set()}


def _kernel(x, factor):
    x *= factor[:, None]


def wrong(x, factor):
    if x.shape not in _tuned["wrong"]:
        _tuned["wrong"].add(x.shape)
        for _ in range(2):
            _kernel(x, factor)  # and x is never restored
    _kernel(x, factor)


def right(x, factor):
    if x.shape not in _tuned["right"]:
        _tuned["right"].add(x.shape)
        for _ in range(2):
            _kernel(x.copy(), factor)
    _kernel(x, factor)


def reference(x, factor):
    x *= factor[:, None]
