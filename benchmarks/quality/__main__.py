"""Run parts of the quality benchmark, print their tables and save them."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.quality.tables import markdown
from benchmarks.quality.trials import Bench, workers

QUICK = ("synthetic", "real", "mosaics", "pictures")
SLOW = ("stability", "zones", "transfer", "exposure", "rounds", "peers", "ablation")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help=f"{', '.join(QUICK)} (the default); {', '.join(SLOW)} (slow); or all",
    )
    parser.add_argument(
        "-k", "--match", default="", help="only the cases with this in the name; saves no table"
    )
    parser.add_argument("-j", "--workers", type=int, default=2)
    parser.add_argument("-o", "--output", type=Path, default=Path("results/benchmarks/quality"))
    options = parser.parse_args()
    names = QUICK + SLOW if options.parts == ["all"] else options.parts or QUICK
    if unknown := set(names) - {*QUICK, *SLOW}:
        parser.error(f"no part is called {', '.join(unknown)}")
    if not os.environ.get("ENTROSEG_DATA"):
        print("ENTROSEG_DATA is not set, so real images and mosaics are left out.", file=sys.stderr)
    options.output.mkdir(parents=True, exist_ok=True)
    with workers(options.workers) as pool:
        bench = Bench(pool, options.output, options.match)
        return int(sum(run_part(name, bench) for name in names) > 0)


def run_part(name, bench):
    """Print and save a part's tables, and count the trials that raised an error."""
    part = import_module(f"benchmarks.quality.parts.{name}")
    rows = part.measure(bench)
    if rows.empty:
        print(f"## {name}\n\nNo cases.\n")
        return 0
    if not bench.match:
        rows.to_csv(bench.folder / f"{name}.csv", index=False, float_format="%.6g")
    failed = rows[rows["error"].notna()]
    tables = [*part.tables(rows), *([failed.dropna(axis=1)] if len(failed) else [])]
    page = "\n\n".join([f"## {name}", part.__doc__.strip(), *map(markdown, tables)]) + "\n"
    print(page, flush=True)
    if not bench.match:
        (bench.folder / f"{name}.md").write_text(page)
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
