"""Command-line options made from the fields of a dataclass, so that each is listed once."""

import ast
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import click

from entroseg.errors import InputError
from entroseg.io.memory import parse_bytes

_NUMBERS = {int: "a whole number", float: "a number"}
_METAVARS = {int: "N", float: "NUMBER", str: "TEXT", Path: "FILE"}


class _Field(click.ParamType):
    """Reads a value as a field's type hint asks: words, numbers, a path, or a list by commas."""

    def __init__(self, hint: Any) -> None:
        choices = (hint, *get_args(hint))
        self.words = [w for c in choices if get_origin(c) is Literal for w in get_args(c)]
        lists = [get_args(choice)[0] for choice in choices if get_origin(choice) is tuple]
        self.is_list = bool(lists)
        kinds = [kind for each in (*lists, *choices) for kind in (each, *get_args(each))]
        # Where a name may stand for a number, the dataclass tells them apart.
        self.kind = str if str in kinds else next((k for k in kinds if k in _METAVARS), None)
        self.optional_number = type(None) in choices and self.kind in _NUMBERS
        form = "N|NAME" if str in kinds and int in kinds else _METAVARS.get(self.kind or object)
        forms = [form + ",..." * self.is_list] if form else []
        self.name = "|".join(forms + self.words)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value.lower() in self.words:
            return value.lower()
        if self.optional_number and value.lower() == "auto":
            return None
        try:
            if self.kind is not None and self.is_list:
                return tuple(self.kind(item.strip()) for item in value.split(","))
            if self.kind is not None:
                return self.kind(value)
        except ValueError:
            pass
        wanted = " or ".join([*([_NUMBERS[self.kind]] if self.kind else []), *self.words])
        self.fail(
            f"{value!r} is not {wanted}{', or several with commas' * self.is_list}.", param, ctx
        )


def options_of(kind: type, *, skip: Collection[str] = ()) -> Callable[[Any], Any]:
    """Add an option for each field. Its value is None unless the user gives one."""
    hints, helps = get_type_hints(kind), _docstrings(kind)

    def decorate(command: Any) -> Any:
        for field in reversed(fields(kind)):
            if field.name in skip:
                continue
            flag, text = "--" + field.name.replace("_", "-"), helps[field.name]
            text = text.replace("None estimates", "The default estimates").replace(
                "None is", "The default is"
            )
            if hints[field.name] is bool:
                option = click.option(flag, is_flag=True, default=None, help=text)
            else:
                if field.default not in (None, (), MISSING):
                    text += f"  [default: {field.default}]"
                option = click.option(flag, type=_Field(hints[field.name]), help=text)
            command = option(command)
        return command

    return decorate


def given(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `kind` that the user set."""
    return {f.name: values[f.name] for f in fields(kind) if values.get(f.name) is not None}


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
