"""How a rule asks for a step, and when that step must run again.

A job's recipe holds all that decides its result. A finished job leaves it in provenance/. While the
two agree, the recipe's file is an `ancient` input; otherwise it is written anew, and Snakemake
sees an input that is newer than the outputs. None of this rests on .snakemake/.
"""

import atexit
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic_core import to_jsonable_python
from snakemake.io import ancient

from entroseg.errors import exit_on_mistakes
from entroseg.pipeline.code_digest import code_of
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.folder import reserve
from entroseg.pipeline.job import flatten, map_paths
from entroseg.pipeline.records import STATE, digest_of, read_record, write_record

RUN_STEP = "{params.call} --threads {threads} --log {log:q}"

Arguments = Mapping[str, Any] | Callable[[Any], Mapping[str, Any]] | None


class Recipes:
    """The recipes of one output folder. Only the process that `plans` writes them."""

    def __init__(self, folder: Path, purpose: str, plans: bool) -> None:
        self.folder = folder
        self.purpose = purpose
        self.plans = plans
        self.contents = Contents(folder / STATE / "contents.json")
        self._names: set[str] = set()
        self._tops: set[str] = set()
        self._decided: dict[str, list[str]] = {}
        if plans:
            atexit.register(self._save)

    def out(self, path: str) -> str:
        """A path inside the output folder."""
        self._tops.add(Path(path).parts[0])
        return os.path.normpath(self.folder / path)

    def step(
        self,
        target: str,
        *,
        made: Arguments = None,
        raw: Arguments = None,
        settings: Arguments = None,
        untracked: Arguments = None,
        intact: Callable[[Any], bool] | None = None,
        name: str | None = None,
    ) -> Callable[[Any], list[str]]:
        """The input of a rule that calls `target`, "module:function" below entroseg.steps.

        The step is called with the rule's named outputs and these keyword arguments, each of which
        may be a function of the wildcards:

        made: paths that other rules make.
        raw: paths that no rule makes. Only their content counts.
        settings: anything that JSON can hold, pydantic models and dataclasses.
        untracked: like settings, for what cannot change the result, such as a memory budget.

        `intact` tells whether results that are not the rule's declared outputs are still there.
        `name` tells apart rules that share a step.
        """
        module, function = f"entroseg.{target}".split(":")
        rule = name or function
        if rule in self._names:
            raise ValueError(f"Two rules are named {rule}: pass `name` to step().")
        self._names.add(rule)

        def decide(wildcards: Any, job: str) -> list[str]:
            # In a folder of its own, because Snakemake lists each folder only once.
            request = self.folder / STATE / "recipes" / job / "recipe.json"
            made_paths = _paths(made, wildcards)
            inputs = [str(request), *flatten(made_paths)]
            if not self.plans:
                return inputs
            self._reserve(wildcards)
            raw_paths = _paths(raw, wildcards)
            recipe = {
                "step": f"{module}:{function}",
                "settings": to_jsonable_python(_values(settings, wildcards)),
                "raw": map_paths(lambda path: self.contents.digest(Path(path)), raw_paths),
                "made": map_paths(lambda path: os.path.relpath(path, self.folder), made_paths),
                **code_of(module.removeprefix("entroseg.")),
            }
            current = self._is_current(job, recipe) and (intact is None or intact(wildcards))
            order = {
                "job": job,
                "recipe": recipe,
                "paths": made_paths | map_paths(os.path.abspath, raw_paths),
                "untracked": to_jsonable_python(_values(untracked, wildcards)),
            }
            # The time gives each request its own checksum, which Snakemake compares too.
            if not current or read_record(request) | {"at": 0} != order | {"at": 0}:
                write_record(request, order | {"at": time.time()})
            return [ancient(inputs[0]), *inputs[1:]] if current else inputs

        def inputs_of(wildcards: Any) -> list[str]:
            values = (quote(str(value), safe="") for _, value in sorted(wildcards.items()))
            job = "/".join([rule, *values])
            if job not in self._decided:
                with exit_on_mistakes():
                    self._decided[job] = decide(wildcards, job)
            return self._decided[job]

        return inputs_of

    def call(self, wildcards: Any, input: Any, output: Any) -> str:
        """The command of a job. Snakemake does not track params that are made from its files."""
        outputs = json.dumps(dict(output.items()))
        job = ["entroseg.pipeline.job", str(self.folder), str(input[0]), outputs]
        return shlex.join([sys.executable, "-P", "-m", *job])

    def _reserve(self, wildcards: Any) -> None:
        for top in sorted(self._tops - {STATE, "logs"}):
            with suppress(KeyError):  # A name with a wildcard is for the jobs that have it.
                reserve(self.folder, [top.format_map(dict(wildcards.items()))], self.purpose)

    def _is_current(self, job: str, recipe: dict[str, Any]) -> bool:
        done = read_record(self.folder / "provenance" / f"{job}.json")
        return done.get("digest") == digest_of(recipe) and all(
            self.contents.digest(self.folder / path) in (digest, "missing")
            for path, digest in done["inputs"].items()
        )

    def _save(self) -> None:
        with suppress(OSError):
            self.contents.save()


def _values(arguments: Arguments, wildcards: Any) -> dict[str, Any]:
    given = arguments(wildcards) if callable(arguments) else arguments or {}
    return {key: value(wildcards) if callable(value) else value for key, value in given.items()}


def _paths(arguments: Arguments, wildcards: Any) -> dict[str, Any]:
    """Only strings are patterns: a Path may have braces in its name."""

    def fill(path: str | Path) -> str:
        return str(path).format_map(dict(wildcards.items())) if isinstance(path, str) else str(path)

    return map_paths(fill, _values(arguments, wildcards))
