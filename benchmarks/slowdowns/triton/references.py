def triple(out, x):
    out[...] = 3 * x


def shift(out, x):
    out[...] = x + 1


def shift_twice(out, x):
    out[...] = x + 2


def absolute(out, x):
    out[...] = abs(x)


def mix(out, x):
    square = x.reshape(2048, 2048)
    out[...] = (square @ square).reshape(-1)
