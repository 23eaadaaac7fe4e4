"""Command-line options made from the fields of a dataclass, so that each is listed once."""

import ast
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from entroseg.errors import InputError
from entroseg.memory import parse_bytes
from entroseg.schema import Field, fields_of
from entroseg.settings import WITH_A_MODEL, Settings

_METAVARS = {int: "N", float: "NUMBER", str: "TEXT", Path: "FILE"}


class _Value(click.ParamType):
    def __init__(self, field: Field) -> None:
        self._field = field
        kinds = [str] if field.kinds == [float, str] else field.kinds
        form = "N|NAME" if kinds == [int, str] else "|".join(_METAVARS[kind] for kind in kinds)
        self.name = "|".join(filter(None, [form, *field.words])) + ",..." * field.many

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:  # A shell has kept its spaces on purpose, so only commas part a list.
            return self._field.parsed(value.split(",") if self._field.many else value)
        except InputError as error:
            self.fail(str(error), param, ctx)


def options_of(kind: type, *, skip: Collection[str] = ()) -> Callable[[Any], Any]:
    """Add an option for each field. Its value is None unless the user gives one."""
    schema, helps = fields_of(kind), _docstrings(kind)

    def decorate(command: Any) -> Any:
        for field in reversed(fields(kind)):
            if field.name in skip:
                continue
            flag, text = "--" + field.name.replace("_", "-"), helps[field.name]
            text = text.replace("None estimates", "The default estimates").replace(
                "None is", "The default is"
            )
            if schema[field.name].kinds == [bool]:
                option = click.option(flag, is_flag=True, default=None, help=text)
            else:
                if field.default not in (None, (), MISSING):
                    text += f"  [default: {field.default}]"
                option = click.option(flag, type=_Value(schema[field.name]), help=text)
            command = option(command)
        return command

    return decorate


def given(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `kind` that the user set."""
    return {f.name: values[f.name] for f in fields(kind) if values.get(f.name) is not None}


def given_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    chosen = given(Settings, values)
    if values["model"] and (idle := [name for name in chosen if name not in WITH_A_MODEL]):
        flag = idle[0].replace("_", "-")
        raise click.UsageError(f"--{flag} has no effect with --model, which holds its settings.")
    return chosen


def output_folder(help: str = "The folder for the results.") -> Callable[[Any], Any]:
    kind = click.Path(path_type=Path)
    return click.option("-o", "--output", required=True, metavar="DIR", type=kind, help=help)


def resource_options(command: Any) -> Any:
    """--memory, which arrives in bytes, and --threads, which takes effect by itself."""

    def use_threads(ctx: click.Context, param: click.Parameter, count: int | None) -> None:
        if count is not None:
            from entroseg.compiled.threads import set_threads

            set_threads(count)

    def in_bytes(ctx: click.Context, param: click.Parameter, size: str | None) -> int | None:
        try:
            return None if size is None else parse_bytes(size)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    threads = click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        callback=use_threads,
        expose_value=False,
        help="The default is every core.",
    )
    memory = click.option(
        "--memory",
        callback=in_bytes,
        metavar="SIZE",
        help="The budget, such as 1G. It never changes results. The default is what is free.",
    )
    return memory(threads(command))


def _docstrings(kind: type) -> dict[str, str]:
    """The string under each field, which Python itself does not keep."""
    body = ast.parse(inspect.getsource(kind)).body[0].body  # type: ignore[attr-defined]
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
