"""The code and the libraries that a step depends on, found without importing it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from entroseg import __version__

_ROOT = Path(__file__).parents[2]
_STUB = _ROOT / "entroseg/__init__.pyi"

# By the name that is imported: the distributions whose versions can change a result.
_LIBRARIES = {
    "PIL": ["pillow"],
    "cv2": ["opencv-python-headless"],
    "highdicom": ["highdicom"],
    "imagecodecs": ["imagecodecs"],
    "matplotlib": ["matplotlib"],
    "netCDF4": ["netcdf4"],
    "nibabel": ["nibabel"],
    "numba": ["numba", "llvmlite", "numpy"],
    "numpy": ["numpy"],
    "pandas": ["pandas", "numpy"],
    "pydicom": ["pydicom", "pillow"],
    "pyogrio": ["pyogrio"],
    "pyproj": ["pyproj"],
    "pywt": ["pywavelets"],
    "rasterio": ["rasterio"],
    "scipy": ["scipy", "numpy"],
    "shapely": ["shapely"],
    "skimage": ["scikit-image", "scipy", "numpy"],
    "tifffile": ["tifffile", "imagecodecs"],
    "xarray": ["xarray"],
}
# An extra counts only for the files that need it, or installing it would redo every result.
_ZARR = ("zarr",)
# Likewise, the papers' studies and their charts count only for the samples that ask for them.
_STUDIES = "entroseg.results.studies"


@cache
def code_of(module: str, *, zarr: bool = False, studies: bool = False) -> dict[str, object]:
    """A digest of entroseg.`module` and all that it imports, and the libraries' versions.

    Comments, docstrings and layout do not count. `zarr` tells that it will read a Zarr store, and
    `studies` that it will run the extra of that name.
    """
    reached = reach(module, studies=studies)
    digests = "".join(name + _parse(name).digest for name in sorted(reached) if _file_of(name))
    libraries = sorted({library for name in reached for library in _LIBRARIES.get(name, [])})
    libraries += _ZARR * zarr
    versions = {"entroseg": __version__} | {name: _version(name) for name in libraries}
    return {"code": hashlib.sha256(digests.encode()).hexdigest(), "versions": versions}


def reach(module: str, *, studies: bool = False) -> set[str]:
    """The names of all that entroseg.`module` imports, directly or not.

    An import inside a function of another module counts once any reached code names the function.
    So a fit does not depend on the figures that a result's `save` would draw.
    """
    entry = f"entroseg.{module}"
    reached, named = set[str](), {""}
    waiting, deferred = set(_with_parents(entry)), set[tuple[str, str]]()
    while waiting:
        reached |= waiting
        for name in filter(_file_of, waiting):
            parsed = _parse(name)
            named |= parsed.names
            deferred |= {("" if name == entry else own, each) for own, each in parsed.imports}
        waiting = {each for own, each in deferred if own in named} - reached
        waiting -= set() if studies else {_STUDIES}
    return reached


@cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "absent"


@cache
def _file_of(module: str) -> Path | None:
    if module.partition(".")[0] != "entroseg":
        return None
    stem = _ROOT.joinpath(*module.split("."))
    return next((p for p in (stem.with_suffix(".py"), stem / "__init__.py") if p.is_file()), None)


class _Module(NamedTuple):
    digest: str
    """Of its syntax tree."""
    imports: set[tuple[str, str]]
    """Each after the name of the function that it is in, or after "" if it always runs."""
    names: set[str]
    """The variables and attributes that it mentions."""


@cache
def _parse(module: str) -> _Module:
    path = _file_of(module)
    assert path is not None
    imports, names, words = set[tuple[str, str]](), set[str](), list[object]()
    # One pass lists the tree, in a third of the time of `ast.walk` and `ast.dump`.
    waiting: list[tuple[Any, str]] = [(ast.parse(path.read_bytes(), path), "")]
    while waiting:
        node, function = waiting.pop()
        if (kind := type(node)) is list:
            parts = [(part, function) for part in node if not _never_runs(part)]
            words.append(len(parts))
            waiting += parts
        elif isinstance(node, ast.AST):
            words.append(kind.__name__)
            # Python calls the names with two underscores, and click the decorated commands.
            if isinstance(node, ast.FunctionDef) and not function and "__" not in node.name:
                function = "" if node.decorator_list else node.name
            waiting += [(getattr(node, field, None), function) for field in kind._fields]
            if kind in (ast.Import, ast.ImportFrom, ast.Attribute, ast.Name):
                found = (each for name in _imports(node, path) for each in _with_parents(name))
                imports.update((function, each) for each in found)
        else:
            words.append(repr(node))
        if kind in (ast.Attribute, ast.Name, ast.alias):
            names.add(getattr(node, "attr", None) or getattr(node, "id", None) or node.name)
    return _Module(hashlib.sha256(repr(words).encode()).hexdigest(), imports, names)


def _imports(node: ast.AST, path: Path) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            package = path.parents[level - 1].relative_to(_ROOT).parts if level else ()
            base = ".".join([*package, module] if module else package)
            for alias in names:
                yield _public(alias.name) if base == "entroseg" else f"{base}.{alias.name}"
        case ast.Attribute(value=ast.Name(id="entroseg"), attr=name):
            yield _public(name)
        case ast.Name(id="import_module") | ast.Attribute(attr="import_module"):
            # A module that is chosen at run time may be any in this folder or below.
            for other in path.parent.rglob("*.py"):
                parts = other.relative_to(_ROOT).with_suffix("").parts
                yield ".".join(part for part in parts if part != "__init__")


def _public(name: str) -> str:
    return "entroseg." + _homes().get(name, name)


@cache
def _homes() -> dict[str, str]:
    """The module of each public name, as the package's stub lists it."""
    stub = ast.parse(_STUB.read_bytes())
    lines = (line for line in stub.body if isinstance(line, ast.ImportFrom))
    return {alias.name: str(line.module) for line in lines for alias in line.names}


def _with_parents(module: str) -> Iterator[str]:
    parts = module.split(".")
    return (".".join(parts[: length + 1]) for length in range(len(parts)))


def _never_runs(node: Any) -> bool:
    """A docstring, or imports that serve type checkers alone."""
    if type(node) is ast.If:
        return getattr(node.test, "id", None) == "TYPE_CHECKING" and not node.orelse
    return type(node) is ast.Expr and type(node.value) is ast.Constant
