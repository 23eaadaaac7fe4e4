"""The code and the libraries that a step depends on, found without importing it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import entroseg

_ROOT = Path(entroseg.__file__).parent.parent

# By the name that is imported: the distributions whose versions can change a result.
_LIBRARIES = {
    "PIL": ["pillow"],
    "cv2": ["opencv-python-headless"],
    "highdicom": ["highdicom"],
    "imagecodecs": ["imagecodecs"],
    "matplotlib": ["matplotlib"],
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
}
# An extra counts only for the files that need it, or installing it would redo every result.
_ZARR = ("xarray", "zarr")


@cache
def code_of(module: str, *, zarr: bool = False) -> dict[str, object]:
    """A digest of entroseg.`module` and all that it imports, and the libraries' versions.

    Comments, docstrings and layout do not count. `zarr` tells that it will read a Zarr store.
    """
    reached: set[str] = set()
    waiting = list(_with_parents(f"entroseg.{module}"))
    while waiting:
        name = waiting.pop()
        if name not in reached:
            reached.add(name)
            if _file_of(name):
                waiting.extend(_parse(name)[1])
    digests = "".join(name + _parse(name)[0] for name in sorted(reached) if _file_of(name))
    libraries = sorted({library for name in reached for library in _LIBRARIES.get(name, [])})
    libraries += _ZARR * zarr
    versions = {"entroseg": entroseg.__version__} | {name: _version(name) for name in libraries}
    return {"code": hashlib.sha256(digests.encode()).hexdigest(), "versions": versions}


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


@cache
def _parse(module: str) -> tuple[str, frozenset[str]]:
    """The digest of one module's syntax tree, and the names that it imports."""
    path = _file_of(module)
    assert path is not None
    imported: set[str] = set()
    words: list[object] = []
    # One pass lists the tree, in a third of the time of `ast.walk` and `ast.dump`.
    waiting: list[Any] = [ast.parse(path.read_bytes(), path)]
    while waiting:
        kind = type(node := waiting.pop())
        if kind is list:
            parts = [part for part in node if type(part) is not ast.Expr or not _is_docstring(part)]
            words.append(len(parts))
            waiting += parts
        elif isinstance(node, ast.AST):
            words.append(kind.__name__)
            waiting += [getattr(node, field, None) for field in kind._fields]
            if kind in (ast.Import, ast.ImportFrom, ast.Attribute, ast.Name):
                for name in _imports(node, path):
                    imported.update(_with_parents(name))
        else:
            words.append(repr(node))
    return hashlib.sha256(repr(words).encode()).hexdigest(), frozenset(imported)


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
            if path.parent != _ROOT / "entroseg":
                for other in path.parent.rglob("*.py"):
                    parts = other.relative_to(_ROOT).with_suffix("").parts
                    yield ".".join(part for part in parts if part != "__init__")


def _public(name: str) -> str:
    return "entroseg." + entroseg._HOMES.get(name, name)


def _with_parents(module: str) -> Iterator[str]:
    parts = module.split(".")
    return (".".join(parts[: length + 1]) for length in range(len(parts)))


def _is_docstring(statement: ast.Expr) -> bool:
    return isinstance(statement.value, ast.Constant)
