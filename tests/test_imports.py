"""Imports point one way. docs/architecture.md draws the same layers."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import entroseg

PACKAGE = Path(entroseg.__file__).parent
BASE = {
    "colours",
    "compiled",
    "dataarray",
    "errors",
    "legend",
    "schema",
    "settings",
    "sizes",
    "source",
    "tiles",
}
NUMERICAL = {
    "synthesis",
    "models",
    "measure",
    "local",
    "solvers",
    "selection",
    "fitting",
    "finishing",
}
# What each part may import, besides itself and the base.
MAY_IMPORT = {
    "synthesis": set(),
    "local": {"measure.levels"},
    "models": {"local"},
    "measure": {"models.potts"},
    "solvers": {"models", "measure"},
    "selection": {"solvers", "models", "measure", "local"},
    "fitting": {
        "selection",
        "solvers",
        "models",
        "measure",
        "local",
        "io.atomic",
        "steps.in_memory",
    },
    "finishing": set(),
    "io": set(),
    "figures": {"io.atomic"},
    "pipeline": {"io", "steps.request"},
    "papers": NUMERICAL | {"io", "figures", "pipeline"},
    "steps": NUMERICAL | {"io", "figures", "pipeline", "papers"},
    "cli": {"steps", "pipeline", "io", "local.filters", "published.schedules"},
    "__main__": {"cli"},
    "__init__": set(),
}
ABOVE_NUMBERS = {"click", "jinja2", "nibabel", "pydicom", "rasterio", "snakemake", "tifffile"}


def name_of(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts)


def imports_of(node):
    """Every dotted name that is imported: inside functions too, or only for typing."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "Relative imports would escape this test."
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports_of(child)


IMPORTS = {
    name_of(file): set(imports_of(ast.parse(file.read_bytes()))) for file in PACKAGE.rglob("*.py")
}


def is_within(name, places):
    return any(f"{name}.".startswith(f"entroseg.{place}.") for place in places)


@pytest.mark.parametrize("part", sorted({module.partition(".")[0] for module in IMPORTS}))
def test_a_part_imports_only_what_lies_below_it(part):
    allowed = {part, "__version__", *BASE, *(() if part in BASE else MAY_IMPORT[part])}
    upward = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if module.partition(".")[0] == part
        and name.startswith("entroseg.")
        and not is_within(name, allowed)
    ]
    assert upward == []


def test_numerical_code_knows_no_file_format_and_no_workflow():
    known = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if module.partition(".")[0] in NUMERICAL | BASE and name.partition(".")[0] in ABOVE_NUMBERS
    ]
    assert known == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: {other for other in IMPORTS if any(is_within(name, [other]) for name in names)}
        for module, names in IMPORTS.items()
    }
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()
