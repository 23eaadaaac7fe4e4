"""Teaching with no window."""

import shlex
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import tifffile
from click.testing import CliRunner

import entroseg
from entroseg import InputError, Teacher
from entroseg.cli import main
from entroseg.features.context import Context
from entroseg.io.read import read_labels
from entroseg.prediction.labelling import Labelling
from entroseg.viewer import canvas
from entroseg.viewer.pointing import next_place

STROKES = {1: np.s_[10:14, 4:24], 2: np.s_[40:44, 36:56], 3: np.s_[20:24, 70:90]}


def stripes(seed=0, noise=12, levels=(60, 120, 180), height=80):
    truth = np.tile(np.repeat([1, 2, 3], 32), (height, 1))
    image = np.take(levels, truth - 1) + np.random.default_rng(seed).normal(0, noise, truth.shape)
    return image.clip(1, 255).astype(np.uint8), truth


@pytest.fixture
def picture(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stripes()[0])
    return tmp_path / "a.tif"


def taught(teacher, image=None):
    teacher.from_scratch = True
    for label, window in STROKES.items():
        if label not in teacher.classes.labels:
            teacher.add_class()
        teacher.paint(label, window, image)
    return teacher


def test_it_starts_with_the_unaided_result_at_any_count(picture, tmp_path):
    unaided = entroseg.segment(picture)
    with Teacher(picture, tmp_path / "t") as teacher:
        assert np.array_equal(teacher.view().labels, unaided.labels)
        teacher.count = 2
        two = unaided.model.with_classes(2).apply(picture).labels
        assert np.array_equal(teacher.view().labels, two)
        assert teacher.view().changed == np.mean(two != unaided.labels)
        teacher.paint(1, STROKES[1])
        with pytest.raises(InputError, match="Erase them first"):
            teacher.count = 3


def test_strokes_teach_what_the_library_learns_from_them(picture, tmp_path):
    with taught(Teacher(picture, tmp_path / "t", classes=2)) as teacher:
        teacher.view()
        teacher.paint(2, np.s_[70:73, 40:60])
        expected = entroseg.segment(picture, zones=teacher.strokes())
        assert np.array_equal(teacher.view().labels, expected.labels)
        assert np.allclose(teacher.view().uncertainty, expected.uncertainty)


def test_a_stroke_corrects_and_erasing_it_brings_the_labels_back(picture, tmp_path):
    tifffile.imwrite(picture, stripes(noise=8, levels=(60, 150, 190))[0])
    with Teacher(picture, tmp_path / "t", classes=2) as teacher:
        before = teacher.view().labels
        teacher.paint(added := teacher.add_class("middle"), STROKES[2])
        expected = entroseg.fit([picture], 2).apply(picture, zones=teacher.strokes())
        assert np.array_equal(teacher.view().labels, expected.labels)
        assert np.mean(expected.labels[:, 32:64] == added) > 0.5
        assert teacher.paint(0)
        assert not teacher.paint(0)
        assert np.array_equal(teacher.view().labels, before)


def test_features_are_computed_once(picture, tmp_path, monkeypatch):
    calls, compute = [], Context.of
    monkeypatch.setattr(Context, "of", lambda *given: calls.append(1) or compute(*given))
    with taught(Teacher(picture, tmp_path / "t")) as teacher:
        teacher.view().finish()
        teacher.paint(1, np.s_[60:63, 4:24])
        teacher.view().finish()
        assert len(calls) == 1


def test_one_name_merges_classes_and_lowers_the_entropy(picture, tmp_path):
    with taught(Teacher(picture, tmp_path / "t")) as teacher:
        entropy = teacher.view().entropy
        teacher.edit_class(2, "rock")
        teacher.edit_class(3, "Rock")
        assert np.unique(teacher.view().labels).tolist() == [1, 2]
        assert 0 < teacher.view().entropy < entropy


def test_it_points_at_what_no_stroke_has_shown(tmp_path):
    image = stripes(noise=6, levels=(60, 120, 180))[0]
    image[55:75, 38:58] += 30
    tifffile.imwrite(tmp_path / "a.tif", image)
    with taught(Teacher(tmp_path / "a.tif", tmp_path / "t")) as teacher:
        y, x = teacher.view().most_doubtful()
        assert 55 <= y < 75 and 38 <= x < 64


def test_a_doubtful_region_unlike_the_paint_goes_before_a_more_doubtful_one_like_it():
    values, marks = np.zeros((100, 100)), np.zeros((100, 100), np.uint8)
    values[50:], marks[10:12, 10:90] = 1, 1
    doubt, labels = np.full(marks.shape, 0.3), np.ones_like(marks)
    doubt[25:45, 40:60] = 0.6

    def row(marks):
        return next_place(doubt, labels, marks, lambda sites: values[*sites.T, None])[0]

    assert row(marks) >= 50
    assert 25 <= row(0 * marks) < 45
    marks[80:82, 10:90] = 1
    assert 25 <= row(marks) < 45


@pytest.mark.parametrize("from_scratch", [True, False])
def test_it_points_inside_the_area_of_a_large_volume(tmp_path, monkeypatch, from_scratch):
    monkeypatch.setitem(canvas._AREA, 3, 6 * 64**2)
    volume(tmp_path)
    with Teacher(tmp_path / "a.tif", tmp_path / "t", classes=3, tile_size=32) as teacher:
        teacher.from_scratch = from_scratch
        for label, window in STROKES.items():
            teacher.paint(label, (slice(2, 3), *window))
        view = teacher.view(centre=(3, 70, 90))
        assert view.window == np.s_[0:6, 32:80, 32:96]
        pairs = zip(view.window, view.most_doubtful(), strict=True)
        assert all(part.start <= at < part.stop for part, at in pairs)


def test_the_worst_image_is_the_one_unlike_the_painted(picture, tmp_path):
    tifffile.imwrite(tmp_path / "b.tif", stripes(1, 25, (90, 95, 150))[0])
    tifffile.imwrite(tmp_path / "c.tif", stripes(2)[0])
    with taught(Teacher(tmp_path, tmp_path / "t")) as teacher:
        assert teacher.worst_image() == "b"
    with Teacher(tmp_path, tmp_path / "t") as again:
        assert again.images == ["a", "b", "c"]


def test_everything_is_there_again_without_saving(picture, tmp_path):
    first = taught(Teacher(picture, tmp_path / "t", classes=2, beta=0.7))
    first.edit_class(1, "=pore, dark", "#102030")
    with pytest.raises(InputError, match="open in another window"):
        Teacher(picture, tmp_path / "t")
    first._folder.release()
    with pytest.raises(InputError, match="other settings"):
        Teacher(picture, tmp_path / "t", beta=2)
    with Teacher([], tmp_path / "t") as again:
        assert np.array_equal(again.strokes(), first.strokes())
        assert np.array_equal(again.view().labels, first.view().labels)
        assert (again.classes.names[1], again.classes.colour(1)) == ("=pore, dark", "#102030")
        assert again.model.smoothing.beta == 0.7


def test_given_zones_become_strokes(picture, tmp_path):
    zones = np.zeros((80, 96), np.uint8)
    zones[STROKES[1]], zones[STROKES[3]] = 4, 9
    tifffile.imwrite(tmp_path / "zones.tif", zones)
    with Teacher(picture, tmp_path / "t", zones=tmp_path / "zones.tif") as teacher:
        assert np.array_equal(teacher.strokes(), zones)
        assert np.array_equal(teacher.view().labels, entroseg.segment(picture, zones=zones).labels)


def test_no_file_of_the_users_is_replaced(picture, tmp_path):
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(InputError, match=r"model\.json would be replaced"):
        Teacher(picture, tmp_path)
    assert (tmp_path / "model.json").read_text() == "mine"


def test_too_little_paint_leaves_the_zones_and_no_stale_model(picture, tmp_path):
    teacher = taught(Teacher(picture, tmp_path / "t"))
    teacher.save()
    teacher.paint(0, np.s_[:, 30:])
    with pytest.raises(InputError, match="at least two classes"):
        teacher.close()
    assert not (tmp_path / "t/model.json").exists()
    (zones,) = (tmp_path / "t/zones").iterdir()
    assert np.array_equal(read_labels(zones).pixels, teacher.strokes())


def test_of_a_large_image_only_an_area_is_labelled(tmp_path, monkeypatch):
    monkeypatch.setitem(canvas._AREA, 2, 96**2)
    tifffile.imwrite(tmp_path / "a.tif", stripes(height=400)[0])
    with taught(Teacher(tmp_path / "a.tif", tmp_path / "t", tile_size=32)) as teacher:
        view = teacher.view(centre=(300, 50))
        assert view.window == np.s_[256:352, 0:96]
        whole = teacher.model.apply(tmp_path / "a.tif").labels
        assert np.array_equal(view.labels, whole[view.window])


def test_a_preview_labels_little_more_than_it_is_asked_for(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", stripes(noise=25, height=400)[0])
    with taught(Teacher(tmp_path / "a.tif", tmp_path / "t", tile_size=64)) as teacher:
        view, screen, windows, costs = teacher.view(), np.s_[101:150, 20:75], [], Labelling.costs
        monkeypatch.setattr(Labelling, "costs", lambda s, w: windows.append(w) or costs(s, w))
        first = view.preview(screen)
        assert sum(view.labels[window].size for window in list(windows)) < 1.2 * first.size
        assert np.mean(first == view.labels[screen]) > 0.99


def test_a_view_that_was_interrupted_goes_on_and_is_not_compared_with(picture, tmp_path):
    with taught(Teacher(picture, tmp_path / "t", tile_size=32)) as teacher:
        before = teacher.view().labels
        teacher.paint(1, np.s_[60:70, 40:60])
        assert not teacher.view().finish(iter([True, False]).__next__)
        teacher.paint(1, np.s_[70:75, 40:60])
        assert not (view := teacher.view()).finish(iter([True, False]).__next__)
        expected = entroseg.segment(picture, zones=teacher.strokes(), tile_size=32)
        assert np.array_equal(view.labels, expected.labels)
        assert np.allclose(view.uncertainty, expected.uncertainty)
        assert view.changed == np.mean(before != view.labels) > 0


def test_a_class_is_removed_with_its_strokes(picture, tmp_path):
    with taught(Teacher(picture, tmp_path / "t", classes=3)) as teacher:
        teacher.remove_class(2)
        assert set(teacher.view().shares) == {1, 3}
    with Teacher([], tmp_path / "t") as again:
        assert (again.classes.labels, again.painted) == ((1, 3), {1, 3})
        again.from_scratch = False
        again.remove_class(1)
        assert (again.classes.labels, again.painted) == ((1, 2, 3), {3})
        with pytest.raises(InputError, match="name of another"):
            again.remove_class(1)


def test_names_come_back_with_their_count(picture, tmp_path):
    with Teacher(picture, tmp_path / "t") as teacher:
        teacher.edit_class(1, "pore")
        count, teacher.count = teacher.count, 2
        assert teacher.classes.names[1] == ""
        teacher.count = count
        assert teacher.classes.names[1] == "pore"


def scenes(folder):
    """Two of three bands, with nodata, of which the second has larger pixels."""
    for name, size in (("a", 10), ("b", 20)):
        bands = np.stack([stripes(seed + size, 30)[0] for seed in range(3)])
        bands[:, 60:, :20] = 0
        place = {"crs": "EPSG:32617", "transform": rasterio.Affine(size, 0, 5e5, 0, -size, 4e6)}
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", 96, 80, 3, **place, dtype="uint8", nodata=0
        ) as file:
            file.write(bands)
    return {"bands": [3, 1]}


def volume(folder):
    pixels = np.stack([stripes(seed, 30)[0] for seed in range(6)])
    tifffile.imwrite(folder / "a.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    return {"spacing": [2, 1, 1]}


def film(folder):
    pixels = np.stack([stripes(seed, 30)[0] for seed in range(2)])
    tifffile.imwrite(folder / "a.tif", pixels, imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite(folder.parent / "mask.tif", (stripes()[0] > 45).astype(np.uint8))
    return {"mask": folder.parent / "mask.tif"}


@pytest.mark.slow
@pytest.mark.parametrize(("write", "from_scratch"), [(scenes, True), (volume, True), (film, False)])
def test_the_labels_are_those_of_the_line_that_it_shows(tmp_path, write, from_scratch):
    (images := tmp_path / "my images").mkdir()
    with Teacher(images, tmp_path / "t", classes=3, **write(images)) as teacher:
        teacher.from_scratch = from_scratch
        depth = (slice(2, 3),) * (write is volume)
        for label, window in STROKES.items():
            teacher.paint(label % 3 + 1, (*depth, *window))
        teacher.paint(1, (*depth, *np.s_[50:52, 4:24]))
        teacher.edit_class(2, "water")
        shown = {image: teacher.view(image).labels for image in teacher.images}
    subprocess.run([sys.executable, "-m", *shlex.split(teacher.command)], check=True)
    for image, labels in shown.items():
        (file,) = (tmp_path / "t/results/samples" / image).glob("labels.???")
        assert len(np.unique(labels)) > 1
        assert np.array_equal(read_labels(file).pixels, labels)
        assert "water" in (file.parent / "classes.csv").read_text()


@pytest.mark.parametrize(("napari", "cause"), [(None, "needs napari"), (True, "no display")])
def test_the_command_says_in_one_line_what_it_lacks(monkeypatch, tmp_path, napari, cause):
    monkeypatch.setattr("entroseg.cli.teach.find_spec", lambda _: napari)
    monkeypatch.setattr("sys.platform", "linux")
    no_display = {"DISPLAY": None, "WAYLAND_DISPLAY": None}
    result = CliRunner().invoke(main, ["teach", "-o", str(tmp_path / "t")], env=no_display)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert cause in result.output
    assert not (tmp_path / "t").exists()
