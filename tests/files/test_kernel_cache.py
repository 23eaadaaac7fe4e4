import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

KERNEL = """
from entroseg.compiled.kernel import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), "cached" if double.stats.cache_hits else "compiled")
"""


def test_a_damaged_cache_is_rebuilt(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "a.py"], env=environment).split()

    (tmp_path / "a.py").write_text(KERNEL)
    assert run() == [b"42", b"compiled"]
    damages = {
        "*.nbi": lambda data: data[: len(data) // 2],
        "*.nbc": lambda data: data[:500] + bytes(500) + data[1000:],  # Within the machine code.
    }
    for pattern, damage in damages.items():
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert run() == [b"42", b"compiled"]
    assert run() == [b"42", b"cached"]
