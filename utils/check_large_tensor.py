"""Runs a kernel over a tensor that no binding can hold, and checks every byte against NumPy."""

# A kernel's annotations and body are in Iron's language, which mypy does not know.
# mypy: disable-error-code="arg-type, call-overload, type-arg, valid-type"

import argparse
import sys

import numpy as np

import iron
from iron._runtime.device import current_device

COLUMNS = 1 << 16
M, N = iron.dims("M N")


@iron.kernel
def add_row_number(x: iron.InOut[iron.u8, M, N]) -> None:
    row, block = iron.grid(M, iron.cdiv(N, 4096))
    start = (row, block * 4096)
    # A prime period, so that a row whose offset wrapped gets a wrong sum.
    step = (row % 251 + 1).astype(iron.u8)
    iron.store(x, start, iron.load(x, start, (1, 4096)) + step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=3072, help="the tensor's size (default: 3072)")
    rows = (parser.parse_args().mib << 20) // COLUMNS
    if rows <= 0:
        parser.error("--mib must be positive")
    block = np.frombuffer(np.random.default_rng(0).bytes(1_000_003), np.uint8)
    expected = np.resize(block, (rows, COLUMNS))
    x = iron.asarray(expected)
    add_row_number(x)
    expected += (np.arange(rows) % 251 + 1).astype(np.uint8)[:, None]
    result = x.numpy()
    for row in range(rows):
        if not np.array_equal(result[row], expected[row]):
            sys.exit(f"error: row {row:,} of {rows:,} is wrong")
    print(f"{x.size:,} bytes equal NumPy's on {current_device().info.name}")


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
