"""Run one job of the workflow: `python -m entroseg.pipeline.job FOLDER RECIPE OUTPUTS`."""

import argparse
import json
import logging
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from entroseg.errors import InputError
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.folder import stop_if_superseded, watch_for_a_newer_run
from entroseg.pipeline.records import STATE, digest_of, write_record


def map_paths(function: Callable[[Any], Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `function` to named paths and lists of paths. None stays None."""

    def apply(value: Any) -> Any:
        if isinstance(value, str | Path):
            return function(value)
        return None if value is None else [apply(item) for item in value]

    return {name: apply(value) for name, value in named.items()}


def flatten(named: Mapping[str, Any]) -> list[str]:
    paths: list[str] = []
    map_paths(paths.append, named)
    return paths


def run_job(folder: Path, order: dict[str, Any], outputs: dict[str, Any]) -> None:
    """Call the step, move its outputs into place, and record how they were made."""
    recipe = order["recipe"]
    receipt = folder / "provenance" / f"{order['job']}.json"
    receipt.unlink(missing_ok=True)
    contents = Contents(folder / STATE / "contents.json")
    inputs = {path: contents.digest(folder / path) for path in flatten(recipe["made"])}
    module, name = recipe["step"].split(":")
    step = getattr(import_module(module), name)

    with tempfile.TemporaryDirectory(dir=folder / STATE) as name:
        scratch = Path(name)

        def staged(path: str) -> Path:
            target = scratch / os.path.relpath(path, folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            return target

        settings = _rebuilt(step, recipe["settings"] | order["untracked"])
        step(**map_paths(Path, order["paths"]), **settings, **map_paths(staged, outputs))
        made = flatten(outputs)
        if missing := [path for path in made if not staged(path).exists()]:
            raise RuntimeError(f"The step did not write {', '.join(missing)}.")
        stop_if_superseded()
        for path in made:
            shutil.rmtree(path, ignore_errors=True)
            staged(path).replace(path)
    record = {"version": 1, "digest": digest_of(recipe), **recipe, "inputs": inputs}
    record["outputs"] = [os.path.relpath(path, folder) for path in made]
    write_record(receipt, record, indent=1)


def _rebuilt(step: Callable[..., None], settings: dict[str, Any]) -> dict[str, Any]:
    """Turn JSON's dicts and lists back into the types that the step declares."""
    nested = [name for name, value in settings.items() if isinstance(value, dict | list)]
    if not nested:
        return settings
    from pydantic import TypeAdapter

    hints = get_type_hints(step)
    return settings | {
        name: TypeAdapter(hints.get(name, Any)).validate_python(settings[name]) for name in nested
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("outputs", type=json.loads)
    parser.add_argument("--threads", required=True)
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args()
    os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = arguments.threads
    watch_for_a_newer_run()

    order = json.loads(arguments.recipe.read_bytes())
    terminal = os.fdopen(os.dup(2), "w")
    report = arguments.folder / STATE / "errors" / f"{digest_of(order['job'])}.json"
    report.unlink(missing_ok=True)
    try:
        with arguments.log.open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        # The wait for a first compilation is the one thing that is also said on screen.
        screen = logging.StreamHandler(terminal)
        screen.addFilter(lambda record: record.module == "kernel")
        logging.basicConfig(format="%(message)s", handlers=[logging.StreamHandler(), screen])
        logging.getLogger("entroseg").setLevel(logging.INFO)
        started = time.monotonic()
        run_job(arguments.folder, order, arguments.outputs)
        logging.getLogger("entroseg").info("Finished in %.1f s.", time.monotonic() - started)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        message = f"Error in {order['job']}: {cause} (log: {arguments.log.absolute()})"
        print(message, file=terminal, flush=True)
        with suppress(OSError):
            write_record(report, {"message": message})
            print(cause if isinstance(error, InputError) else traceback.format_exc(), flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
