from pathlib import Path

import cupy

SOURCE = Path(__file__).with_name("kernels.cu")
MODULE = cupy.RawModule(code=f'#line 1 "{SOURCE}"\n{SOURCE.read_text()}', options=("-lineinfo",))


def launcher(name, threads=256, each=1):
    kernel = MODULE.get_function(name)

    def launch(out, x):
        kernel((x.size // (threads * each),), (threads,), (out, x, cupy.int32(x.size)))

    return launch


scale = launcher("scale", each=4)
center = launcher("center", each=64)
reverse = launcher("reverse", threads=128)
damp = launcher("damp")
negate = launcher("negate")
square = launcher("square")
transpose = launcher("transpose", each=4)
increment = launcher("increment")
settle = launcher("settle")
approach = launcher("approach")
