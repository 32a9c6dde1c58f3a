"""Tuning: time a kernel's variants on this device, and have later calls use the fastest.

utils/run python examples/07_tuning.py

This keeps the tuning file in a temporary folder. Run by hand, the command below writes
07_tuning.tuning.json beside this file, where calls and `iron build` find it by themselves.

utils/run iron tune examples/07_tuning.py --shape M=8:4096,N=4096
"""

import os
import subprocess
import sys
import tempfile

import numpy as np

import iron

M, N = iron.dims("M N")


# The tuner leaves out any candidate that fails these tests.
@iron.cases(lambda x: x.T, tests=[dict(M=37, N=70)], benchmarks=[dict(M=4096, N=4096)], tolerance=0)
@iron.kernel
def transpose(
    x: iron.In[iron.f32, M, N],
    y: iron.Out[iron.f32, N, M],
    # Untuned, a CPU gets the first values that fit, which suit a matrix of few rows badly.
    BM: iron.Tune[64, 8],
    BN: iron.Tune[32, 128],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    iron.store(y, (j * BN, i * BM), iron.load(x, (i * BM, j * BN), (BM, BN)).T)


def run_iron(*arguments: str) -> None:
    print("$ iron", *arguments, flush=True)
    if subprocess.run([sys.executable, "-m", "iron", *arguments]).returncode != 0:
        sys.exit(f"error: iron {arguments[0]} failed")


def main(tuning_file: str) -> None:
    # Tune at the range of shapes that you will run: each part of it gets its own winner. Without
    # --choices, the tuner also varies all else that the compiler chooses, such as prefetching.
    shapes = "M=8:512,N=1024"
    options = "--choices", "threads", "--budget", "4", "-o", tuning_file
    run_iron("tune", __file__, "--shape", shapes, *options)

    # A call never tunes, but it reads the file, and so does the command that explains a call.
    os.environ["IRON_TUNING"] = tuning_file
    run_iron("inspect", __file__, "--shape", "M=8,N=1024")

    # The winners also serve shapes that were never timed.
    for shape in ((8, 1024), (300, 77)):
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        if not np.array_equal(transpose(x), x.T):
            sys.exit("error: the result is wrong")
        print(f"the transpose of {shape} equals NumPy's")


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as folder:
            main(os.path.join(folder, "transpose.tuning.json"))
    except iron.Error as error:
        sys.exit(f"error: {error}")
