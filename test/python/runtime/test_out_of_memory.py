"""A process that runs out of address space gets errors, and keeps its device."""

import subprocess
import sys

from iron._runtime.device import current_device

SCRIPT = """
import resource
import numpy as np
import iron

N = iron.dim("N")

@iron.kernel
def first(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, 2**22 * N]):
    y[0] = x[0]

host = np.zeros(2**27, np.float32)
large, small = iron.asarray(host), np.ones(1, np.float32)
first(small)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))

def fill():
    kept = [iron.asarray(host[: 2**20]) for _ in range(256)]

for work in (lambda: iron.asarray(host), large.numpy, lambda: first(host[:32]), fill):
    try:
        work()
    except (iron.DeviceError, MemoryError):
        print(first(small)[0])
"""


def test_each_failed_allocation_is_an_error(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (done.returncode, set(done.stdout.split())) == (0, {"1.0"}), done.stderr
    # A GPU's own memory takes no address space, so only the host's arrays fail there.
    assert len(done.stdout.split()) == 4 or "llvmpipe" not in current_device().info.name
