"""How much memory this process may really use."""

import os
import re
from pathlib import Path

from entroseg.errors import InputError

_CGROUPS = Path("/sys/fs/cgroup")


def parse_bytes(text: str | int) -> int:
    """Read a size such as `1G`, `512 MB` or `1.5GiB`. Units are powers of 1,024, as in Slurm."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)i?b?", str(text).strip().lower())
    if match is None or float(match[1]) == 0:
        raise InputError(f"{text!r} is not an amount of memory, such as 800M or 4G.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def available_memory() -> int:
    """The least of the free memory and the limits of the cgroup, the Slurm job and `ulimit -v`."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available + used.rss, *_cgroup_limits()]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes << 20)
    elif megabytes := int(os.environ.get("SLURM_MEM_PER_CPU", 0)):
        limits.append(megabytes * int(os.environ.get("SLURM_CPUS_ON_NODE", 1)) << 20)
    if hasattr(psutil, "RLIMIT_AS") and (space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(space - used.vms + used.rss)
    return min(limits)


def resident_memory() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def _cgroup_limits(
    membership: Path = Path("/proc/self/cgroup"), root: Path = _CGROUPS
) -> list[int]:
    """The limits of the process's control group and all above it, in versions 1 and 2."""
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            file = root / controllers / str(folder).lstrip("/") / name
            if os.access(file, os.R_OK) and (text := file.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits
