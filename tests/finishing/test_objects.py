"""Objects: parted where they touch, and measured as scikit-image measures them."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage.measure import regionprops_table

import entroseg
from entroseg.finishing.properties import measure_regions
from entroseg.finishing.regions import find_regions
from entroseg.finishing.splitting import _squared_distances, split
from entroseg.finishing.workspace import Workspace
from entroseg.io.read import read_labels
from entroseg.settings import Extras, Settings
from entroseg.source import ArraySource
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image


def numbers_of(regions):
    whole = np.zeros(regions.source.shape, np.uint16)
    for at, window in enumerate(regions.windows):
        whole[window] = regions.numbers(at)
    return whole


def parted(inside, spacing=None, tile_size=None):
    source = split(ArraySource(inside[None] + np.uint8(1)), 2, spacing, tile_size=tile_size)
    return numbers_of(find_regions(source, tile_size=23)) * inside


def balls(shape, centres, radius, spacing=1):
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    return np.min([np.linalg.norm(places - at, axis=-1) for at in centres], axis=0) < radius


@pytest.mark.parametrize(
    ("shape", "spacing", "centres", "radius"),
    [
        ((60, 70), None, [(15, 15), (22, 28), (35, 35), (50, 58)], 9),
        ((200, 260), None, [(80, 70), (120, 165)], 60),
        ((14, 40, 44), (3, 1, 1), [(12, 12, 12), (27, 17, 14), (21, 25, 28)], 10),
    ],
)
def test_touching_balls_are_parted(shape, spacing, centres, radius):
    inside = balls(shape, centres, radius, np.array(spacing or 1))
    ids = parted(inside, spacing)
    assert ndimage.label(inside)[1] < len(centres) == len(np.unique(ids[inside]))
    for centre in centres:
        core = balls(shape, [centre], 0.6 * radius, np.array(spacing or 1))
        assert len(np.unique(ids[core])) == 1


@pytest.mark.parametrize("angle", [0, 0.2, 0.5, np.pi / 4])
def test_an_ellipse_stays_whole(angle):
    down, across = np.indices((90, 90)) - 44.3
    along, aside = (across + 1j * down) * np.exp(1j * angle) * np.array([1, 1j])[:, None, None]
    inside = (along.real / 30) ** 2 + (aside.real / 12) ** 2 < 1
    assert len(np.unique(parted(inside, tile_size=32)[inside])) == 1


@pytest.mark.parametrize("shape", [(90, 110), (20, 30, 25)])
def test_tiles_do_not_change_the_objects(shape):
    inside = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 3) > 0
    whole = parted(inside)
    assert len(np.unique(whole)) > ndimage.label(inside)[1] + 1
    assert_array_equal(parted(inside, tile_size=16), whole)


@pytest.mark.parametrize(("shape", "spacing"), [((41, 53), (2, 2)), ((9, 12, 14), (3, 1, 0.5))])
@pytest.mark.parametrize("tile_size", [7, None])
def test_measurements_are_those_of_regionprops(shape, spacing, tile_size):
    rng = np.random.default_rng(1)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 1)
    labels = np.digitize(field, np.quantile(field, [0.05, 0.4, 0.7])).astype(np.uint8)
    size = float(np.prod(spacing))
    regions = find_regions(ArraySource(labels[None]), lambda _: size, tile_size=tile_size)
    ids, image, rows = numbers_of(regions), rng.random((2, *shape)), np.arange(len(regions))
    found = measure_regions(
        regions, ArraySource(ids[None]), ArraySource(image).read_bands, 2, Workspace()
    )
    ours = dict(**(shapes := found.shapes(rows, spacing))[0], **shapes[1])
    names = {"diameter": "equivalent_diameter_area", "major_axis": "axis_major_length"}
    if len(shape) == 2:  # It fails on the minor axis of a flat region of a volume.
        names |= {"minor_axis": "axis_minor_length"} | {n: n for n in ("perimeter", "eccentricity")}
    wanted = [*names.values(), "intensity_mean"]
    theirs = regionprops_table(ids, np.moveaxis(image, 0, -1), wanted, spacing=spacing)
    for name, other in names.items():
        assert_allclose(ours[name], theirs[other], atol=1e-6, err_msg=name)
    assert_allclose(found.means(rows)[:, 1], theirs["intensity_mean-1"])
    beside_nothing = ndimage.binary_dilation(ids == 0, border_value=1)
    assert_array_equal(found.at_edge, np.isin(rows + 1, ids[beside_nothing]))


def test_no_piece_is_under_the_minimum_size():
    labels = ArraySource(balls((40, 50), [(20, 15), (20, 30)], 9)[None] + np.uint8(1))
    assert [len(find_regions(split(labels, 2, least=n))) for n in (200, 300)] == [3, 2]


def test_nuclei_are_counted_in_one_channel_and_measured_in_another(tmp_path):
    nuclei = balls((64, 64), [(20, 20), (20, 35), (60, 50)], 9)
    stain = np.where(np.arange(64) < 28, 10, 30) * np.ones((64, 1))
    stain[20, 20] = np.nan
    dapi = 100 * nuclei + np.random.default_rng(0).normal(50, 3, nuclei.shape)
    facts = {"axes": "CYX", "Labels": ["DAPI", "GFP"]}
    tifffile.imwrite(tmp_path / "a.tif", np.float32([dapi, stain]), imagej=True, metadata=facts)
    inputs = Inputs(image=tmp_path / "a.tif", bands=("DAPI",), spacing=(0.5,), unit="um")
    summary = segment_image(inputs, tmp_path / "out", Settings(classes=2), Extras(split=2))
    table = pd.read_csv(tmp_path / "out/regions.csv").query("label == 2")
    assert table["touches_edge"].tolist() == [False, False, True]
    assert_allclose(table["mean_GFP"], [10, 30, 30], atol=0.7)
    assert_allclose(table["diameter_um"][:2], 9, atol=0.4)
    ids = read_labels(tmp_path / "out/regions.tif").pixels
    assert_allclose(table["sum_DAPI"], ndimage.sum(dapi, ids, table["region"]), rtol=1e-6)
    sizes = summary["regions"][1]
    assert (sizes["regions"], sizes["median_size"]) == (3, table["area_um2"].median())
    with pytest.raises(entroseg.InputError, match="no class cells to split"):
        segment_image(inputs, tmp_path / "out", Settings(classes=2), Extras(split="cells"))


@pytest.mark.parametrize(("side", "name"), [(40, "regions.png"), (260, "regions.tif")])
def test_the_map_holds_any_number_of_regions(tmp_path, side, name):
    board = np.indices((side, side)).sum(axis=0) % 2 * 200.0
    board += np.random.default_rng(0).normal(size=board.shape)
    entroseg.segment(board, 2, beta=0, texture="off").save(tmp_path, regions=True, bitonal=True)
    assert_array_equal(read_labels(tmp_path / name).pixels.ravel(), np.arange(side**2) + 1)
    assert_array_equal(Image.open(tmp_path / "bitonal.png"), board > 100)


@pytest.mark.parametrize("steps", [(1, 1), (1, 2.5), (3, 1, 1.5)])
def test_the_distances_are_scipys(steps):
    inside = np.random.default_rng(0).random((23, 31, 17)[: len(steps)]) > 0.01
    part = (slice(2, 20), slice(0, 25), slice(5, 17))[: len(steps)]
    expected = ndimage.distance_transform_edt(inside, steps)[part].clip(max=6)
    found = _squared_distances(inside, part, np.array(steps, float), 6)
    np.testing.assert_allclose(np.sqrt(found), expected, rtol=1e-6)
