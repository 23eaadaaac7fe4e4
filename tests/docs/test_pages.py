"""The manual names only what exists, and leaves no public name out."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

import entroseg
from entroseg.schema import fields_of
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if page not in readme] == []


def test_the_library_page_has_every_public_name_and_setting():
    page = prose(ROOT / "docs/library.md")
    names = [*entroseg.__all__, *(field.name for field in fields(entroseg.Settings))]
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize("name", ["segment", "fit", "spatial_entropy", "anneal", "read_image"])
def test_the_library_page_has_the_true_signature(name):
    signature = inspect.signature(getattr(entroseg, name))
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    written = str(inspect.Signature(bare)).replace("'", '"')
    assert f"`{name}{written}`" in prose(ROOT / "docs/library.md")


@pytest.mark.parametrize(
    ("section", "schema"), [("inputs", Inputs), ("segmentation", Settings), ("extras", Extras)]
)
def test_the_config_page_has_every_key_with_its_default_and_its_words(section, schema):
    text = prose(ROOT / "docs/config.md").partition(f"## {section}\n")[2].partition("\n## ")[0]
    rows = [line.split(" | ") for line in text.splitlines() if line.startswith("| `")]
    listed = {key: (at, row) for row in rows for at, key in enumerate(re.findall(r"\w+", row[0]))}
    assert set(listed) == set(fields_of(schema)) - {"image"}
    for key, (at, row) in listed.items():
        assert [w for w in fields_of(schema)[key].words if f"`{w}`" not in " ".join(row)] == []
        if (default := getattr(schema, key)) not in (None, ()):
            written = row[1].strip("`").split(", ")
            assert yaml.safe_load(written[min(at, len(written) - 1)]) == default, key


def test_the_architecture_page_names_real_paths_and_every_folder():
    package = ROOT / "workflow/entroseg"
    paths = re.findall(r"`([\w./]+(?:/|\.py))`", prose(ROOT / "docs/architecture.md"))
    assert [p for p in paths if not (ROOT / p).exists() and not (package / p).exists()] == []
    assert {f"{file.parent.name}/" for file in package.glob("*/__init__.py")} <= set(paths)


def test_the_version_is_the_same_everywhere():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == entroseg.__version__
    assert f"## {entroseg.__version__}\n" in prose(ROOT / "CHANGELOG.md")
