"""What the operators in copyhunt.toml should do, in plain NumPy."""


def squared_norms(x, out):
    out[...] = (x * x).sum(axis=1)
