"""Imports point one way. docs/architecture.md lists the same layers."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import entroseg
from entroseg.pipeline.code_digest import code_of, reach

PACKAGE = Path(entroseg.__file__).parent
# From the top down. Every other module of the package's own folder is the base, under them all.
LAYERS = """
    __main__ cli viewer
    papers experiments batch pipeline steps fitting results figures io search
    published supervised prediction adaptation sampling mixture solvers finishing measure models
    features synthesis local compiled classes
""".split()  # noqa: SIM905
FILE_LIBRARIES = {"click", "jinja2", "nibabel", "pydicom", "rasterio", "snakemake", "tifffile"}


def name_of(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts)


def imports_of(node, typing=True):
    """Every dotted name that is imported: inside functions too, and for `typing` alone."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "Relative imports would escape this test."
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif typing or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_of(child, typing)


TREES = {name_of(file): ast.parse(file.read_bytes()) for file in PACKAGE.rglob("*.py")}
IMPORTS = {module: set(imports_of(tree)) for module, tree in TREES.items()}


def depth(name):
    """A public name, taken from the package itself, counts as the top."""
    part = name.removeprefix("entroseg.").partition(".")[0]
    if name == "entroseg" or part in entroseg.__all__:
        return -1
    return LAYERS.index(part) if part in LAYERS else len(LAYERS)


def test_every_folder_has_its_layer_and_the_manual_lists_them_in_order():
    folders = {module.partition(".")[0] for module in TREES if "." in module}
    assert folders == set(LAYERS[1:])
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `(\w+)/` \|", page.partition("## The package")[2], re.M) == LAYERS[1:]


@pytest.mark.parametrize("part", sorted({module.partition(".")[0] for module in IMPORTS}))
def test_a_part_imports_only_what_lies_below_it(part):
    upward = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if module.partition(".")[0] == part
        and name.partition(".")[0] == "entroseg"
        and depth(name) < depth(module)
    ]
    assert upward == []


def test_nothing_of_the_product_imports_the_papers():
    importers = {m for m, names in IMPORTS.items() for n in names if "entroseg.papers" in n}
    assert {module.partition(".")[0] for module in importers} == {"papers"}


def test_numerical_code_knows_no_file_format_and_no_workflow():
    known = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if depth(module) > depth("io") and name.partition(".")[0] in FILE_LIBRARIES
    ]
    assert known == []


def is_within(name, module):
    return f"{name}.".startswith(f"entroseg.{module}.")


def test_no_modules_import_each_other_in_a_circle():
    running = {module: set(imports_of(tree, typing=False)) for module, tree in TREES.items()}
    graph = {
        module: {other for other in TREES for name in names if is_within(name, other)}
        for module, names in running.items()
    }
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()


def parts_reached(module):
    return {name.split(".")[1] for name in reach(module) if name.startswith("entroseg.")}


def test_a_fit_depends_on_no_figure_step_or_paper():
    assert {"search", "supervised"} <= parts_reached("fitting.fit")
    assert not {"results", "figures", "steps", "papers"} & parts_reached("fitting.fit")
    assert not {"results", "figures", "papers"} & parts_reached("batch.shared_model")
    assert "matplotlib" not in code_of("fitting.fit")["versions"]


def test_a_sample_depends_on_its_figures_and_formats_but_on_no_paper():
    reached = reach("steps.segment_in_parts")
    wanted = {"figures.overview", "figures.search", "io.formats.tiff.writer", "io.vectors.reader"}
    assert {f"entroseg.{name}" for name in wanted} <= reached
    assert "papers" not in parts_reached("steps.segment_in_parts")
