"""Starts the command line. What is set here must come before the imports that it speeds up."""

import atexit
import gc
import os


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and we need none
    # Our libraries' objects live to the end, so walking them is wasted, above all at the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from copyhunt import cli

    cli.main()


if __name__ == "__main__":
    main()
