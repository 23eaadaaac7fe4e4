"""Run groups of the speed benchmark, print their tables and save them."""

import argparse
import compileall
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pandas as pd
from tabulate import tabulate

import entroseg
from benchmarks.speed import groups
from benchmarks.stopwatch import THREAD_VARIABLES


def main():
    known = [module.name for module in pkgutil.iter_modules(groups.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(known)}; default: goals")
    parser.add_argument(
        "-k", "--match", default="", help="run only the cases with this in the name"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("results/benchmarks/speed"))
    options = parser.parse_args()
    if unknown := set(options.groups) - set(known):
        parser.error(f"no group is called {', '.join(unknown)}")
    options.output.mkdir(parents=True, exist_ok=True)
    # As after an install, or each command would compile the modules that have changed.
    compileall.compile_dir(Path(entroseg.__file__).parent, quiet=1)
    failed = False
    for name in options.groups or ["goals"]:
        group = import_module(f"{groups.__name__}.{name}")
        rows = {
            case.name: run_case(name, index, case)
            for index, case in enumerate(group.CASES)
            if options.match in case.name
        }
        failed |= not all(rows.values())
        cases = pd.DataFrame([{"case": case, **row} for case, row in rows.items()])
        targets = pd.DataFrame([judge(target, rows) for target in group.TARGETS])
        page = "\n\n".join([f"## {name}", group.__doc__.strip(), *map(markdown, (cases, targets))])
        print(page, end="\n\n", flush=True)
        if not options.match:
            cases.to_csv(options.output / f"{name}.csv", index=False)
            targets.to_csv(options.output / f"{name}.targets.csv", index=False)
            (options.output / f"{name}.md").write_text(page.rstrip() + "\n")
    return int(failed)


def run_case(group, index, case):
    """The case's row, or an empty one if it failed: a missing peer should not stop the rest."""
    print(f"{group}: {case.name}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "row.json")
        command = [sys.executable, "-m", "benchmarks.speed.measurement", group, str(index), file]
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(case.threads))
        done = subprocess.run(command, env=environment, stdout=sys.stderr)
        return {} if done.returncode else json.loads(file.read_text())


def judge(target, rows):
    least = target.at_least is not None
    bound = target.at_least if least else target.at_most
    row = {"target": target.name, "wanted": ""}
    if bound is not None:
        row["wanted"] = f"at {'least' if least else 'most'} {bound:g}"
    try:
        figure = float(target.figure(rows))
    except KeyError:
        return row | {"measured": None, "verdict": "not measured"}
    if bound is None:
        return row | {"measured": figure, "verdict": ""}
    met = figure >= bound if least else figure <= bound
    return row | {"measured": figure, "verdict": "met" if met else "short"}


def markdown(table):
    table = table.drop(columns="digest", errors="ignore").astype(object)
    cells = table.where(table.notna(), None)
    return tabulate(cells, "keys", "github", floatfmt=".4g", showindex=False) if len(cells) else ""


if __name__ == "__main__":
    sys.exit(main())
