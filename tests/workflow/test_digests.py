import hashlib
import os

import pytest

from entroseg.pipeline import code_digest, contents
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.groups import _halved


@pytest.fixture
def digest_with(tmp_path, monkeypatch):
    """The digest of entroseg.steps.step in a made-up package."""

    def forget():
        for function in (code_digest.code_of, code_digest._parse, code_digest._file_of):
            function.cache_clear()

    def digest(files):
        for name, text in files.items():
            (tmp_path / "entroseg" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "entroseg" / name).write_text(text)
        forget()
        return code_digest.code_of("steps.step")

    monkeypatch.setattr(code_digest, "_ROOT", tmp_path)
    yield digest
    forget()


@pytest.mark.parametrize(
    ("line", "module"),
    [
        ("import entroseg.a.b", "a/b.py"),
        ("import entroseg.a.b", "a/__init__.py"),
        ("from entroseg.a import b", "a/b.py"),
        ("from entroseg.a.b import x", "a/b.py"),
        ("def f():\n    from entroseg.a.b import x", "a/b.py"),
        ("from ..a.b import x", "a/b.py"),
        ("from . import other", "steps/other.py"),
        ("from entroseg import segment", "fitting/segment.py"),
        ("import entroseg\nentroseg.segment()", "fitting/segment.py"),
        ("import_module(name)", "steps/other.py"),
    ],
)
def test_every_way_to_import_is_followed(digest_with, line, module):
    before = digest_with({"steps/step.py": line, module: "x = 1", "unused.py": "x = 1"})
    assert digest_with({module: '"""Why."""\nx = (1)  # how', "unused.py": "x = 2"}) == before
    assert digest_with({module: "x = 2"}) != before


def test_an_import_in_a_function_counts_once_that_function_is_named(digest_with):
    files = {"a.py": "def draw():\n    import entroseg.b", "b.py": "x = 1"}
    before = digest_with(files | {"steps/step.py": "import entroseg.a"})
    assert digest_with({"b.py": "x = 2"}) == before
    before = digest_with({"steps/step.py": "import entroseg.a\nentroseg.a.draw()"})
    assert digest_with({"b.py": "x = 3"}) != before


def test_libraries_are_those_that_the_code_reaches(digest_with):
    files = {"steps/step.py": "import entroseg.a", "a.py": "from scipy.ndimage import label"}
    assert set(digest_with(files)["versions"]) == {"entroseg", "scipy", "numpy"}


def test_a_remembered_digest_sees_new_content_under_the_old_date(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "_TICK_NS", -(10**9))
    file = tmp_path / "image"
    file.write_bytes(b"one")
    first, before = Contents(tmp_path / "cache"), file.stat()
    assert first.digest(file) == hashlib.sha256(b"one").hexdigest()
    first.save()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Contents(tmp_path / "cache").digest(file) == hashlib.sha256(b"two").hexdigest()


def test_a_new_sample_disturbs_one_group():
    sizes = {f"image{n}": 128 * 128 for n in range(500)}
    before, after = _halved(sizes, 32e6), _halved(sizes | {"new": 128 * 128}, 32e6)
    assert sorted(id for group in before.values() for id in group.ids) == sorted(sizes)
    assert max(group.work for group in before.values()) <= 32e6
    assert sum(after.get(name) != group for name, group in before.items()) == 1


@pytest.mark.parametrize(
    "step",
    [
        *(f"steps.stages.{name}" for name in ("anneal_labels", "estimate_classes", "import_image")),
        *(f"papers.zhao.{name}" for name in ("published_rule", "starts", "tables")),
        "papers.scenes",
        "steps.segment_in_parts",
        "experiments.threshold_map",
    ],
)
def test_a_step_that_segments_does_not_depend_on_a_papers_chart(step):
    reached = code_digest.reach(step)
    assert f"entroseg.{step}" in reached
    charts = ("charts", "spread_chart", "figures.studies", "figures.thresholds", "zhao.figures")
    assert [name for name in reached if name.endswith(charts)] == []


def test_a_sample_that_asks_for_the_studies_depends_on_their_charts():
    assert "entroseg.figures.studies" in code_digest.reach("steps.segment_in_parts", studies=True)
