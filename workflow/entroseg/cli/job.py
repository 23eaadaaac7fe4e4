"""`entroseg job`, by which rules call the steps that have no command of their own."""

import argparse
import inspect
import json
import os
from collections.abc import Callable
from importlib import import_module
from typing import Any, get_args, get_origin

import click


@click.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("step")
@click.option("--threads", default="1")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def job(step: str, threads: str, arguments: tuple[str, ...]) -> None:
    """Call STEP, a function such as papers.report.write_report. Its keywords are the options."""
    os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = threads
    module, _, name = step.rpartition(".")
    function = getattr(import_module(f"entroseg.{module}"), name)
    function(**vars(_parser_of(function).parse_args(arguments)))


def _parser_of(function: Callable[..., None]) -> argparse.ArgumentParser:
    """A list takes any number of values, an optional value one or none, and a model its JSON."""
    parser = argparse.ArgumentParser(function.__name__, description=function.__doc__)
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        hint: Any = parameter.annotation
        count = "*" if get_origin(hint) is list else "?" if get_args(hint) else None
        kind = get_args(hint)[0] if count else hint
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=json.loads if kind is bool else getattr(kind, "model_validate_json", kind),
            nargs=count,
            required=True,
        )
    return parser
