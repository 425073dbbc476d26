def scale(out, x):
    out[...] = 2 * x


def center(out, x):
    columns = x.reshape(64, -1)
    out[...] = (columns - columns.mean(0)).reshape(-1)


def reverse(out, x):
    out[...] = x.reshape(-1, 128)[:, ::-1].reshape(-1)


def damp(out, x):
    out[...] = 1 + (x - 1) * 0.9**16


def negate(out, x):
    out[...] = -x


def square(out, x):
    out[...] = x * x


def transpose(out, x):
    out[...] = x.reshape(2048, 2048).T.reshape(-1)


def increment(out, x):
    out[...] = x + 1


def settle(out, x):
    out[...] = x


approach = settle
