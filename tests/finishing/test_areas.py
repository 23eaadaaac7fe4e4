"""Areas with error bars: the published example, their coverage, and points that come back."""

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose

from entroseg import InputError
from entroseg.measure.areas import allocate, area_limits, stratified_estimate
from entroseg.settings import Extras, Settings
from entroseg.steps.draw_points import draw_points
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image

COUNTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
PIXELS = np.array([200_000, 150_000, 3_200_000, 6_450_000])


def test_olofssons_worked_example():
    found = stratified_estimate(COUNTS, PIXELS * 0.09)
    assert found.area.round().tolist() == [
        [21158, 11686, 285770, 581386],
        [6158, 3756, 15510, 16282],
    ]
    assert found.accuracy.round(2).tolist() == [0.95, 0.02]


def test_the_intervals_cover_the_truth_95_times_in_100():
    shares = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.05, 0.1, 0.85]])
    pixels, rng = np.array([10**5, 3 * 10**5, 6 * 10**5]), np.random.default_rng(0)
    areas = pixels @ shares
    right = pixels * shares.diagonal()
    truth = np.r_[right.sum() / pixels.sum(), areas, shares.diagonal(), right / areas]
    samples = rng.multinomial(allocate(500, pixels), shares, (1000, 3))
    found = np.array([np.column_stack(stratified_estimate(each, pixels)) for each in samples])
    covered = (abs(found[:, 0] - truth) <= found[:, 1]).mean(axis=0)
    assert 0.92 <= covered.min() <= covered.max() <= 0.98


def test_the_limits_cover_rare_classes_too():
    shares = COUNTS / COUNTS.sum(axis=1, keepdims=True)
    samples = np.random.default_rng(0).multinomial(COUNTS.sum(axis=1), shares, (1000, 4))
    low, high = np.stack([area_limits(each, PIXELS * 1.0) for each in samples], axis=1)
    covered = ((low <= PIXELS @ shares) & (high >= PIXELS @ shares)).mean(axis=0)
    assert 0.92 <= covered.min() <= covered.max() <= 0.98


def test_rare_classes_get_their_points():
    assert allocate(500, np.array([0, 7, 1000, 10**6])).tolist() == [0, 7, 50, 443]
    assert allocate(500, np.array([3, 4])).tolist() == [3, 4]


@pytest.mark.parametrize("name", ["points.csv", "points.gpkg"])
def test_drawn_points_come_back_as_the_truth(tmp_path, name):
    """The map has 40% of town, and half of the rest is town too."""
    values = (np.arange(100) >= 60) * 100 + np.random.default_rng(0).normal(0, 5, (80, 100))
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    with rasterio.open(
        image := tmp_path / "a.tif", "w", "GTiff", 100, 80, 1, dtype="float32", **place
    ) as f:
        f.write(values, 1)
    segment_image(Inputs(image=image), tmp_path / "map", Settings(classes=2))
    draw_points(tmp_path / "map", points := tmp_path / name, 400)
    with pytest.raises(InputError, match="exists"):
        draw_points(tmp_path / "map", points, 400)

    def checked(x):
        return np.where(x > 5e5 + 300, "town", "field").astype(object)

    def save(shapes, classes, strata):
        how = {"crs": place["crs"], "geometry_type": shapes[0].geom_type}
        fields = [classes, strata], ["class", "stratum"]
        pyogrio.raw.write(points, shapely.to_wkb(shapes), *fields, **how)

    if name.endswith("csv"):
        table = pd.read_csv(points)
        table.assign(**{"class": checked(table["x"])}).to_csv(points, index=False)
    else:
        _, _, wkb, (_, _, strata) = pyogrio.raw.read(points)
        shapes = shapely.from_wkb(wkb)
        save(shapes, checked(shapely.get_x(shapes)), strata)

    def estimate(**extras):
        inputs = Inputs(image=image, model=tmp_path / "map/model.json", truth=points)
        return segment_image(inputs, tmp_path / "b", extras=Extras(**extras))["truth"]["estimate"]

    estimate()
    town = pd.read_csv(tmp_path / "b/areas.csv", index_col="name").loc["town"]
    assert (town["mapped_area"], town["unit"], town["users_accuracy"]) == (32e4, "m2", 1)
    assert abs(town["area"] - 56e4) < town["area_margin"]
    assert_allclose(town["area_margin"], 1.96 * 48e4 * 0.5 / np.sqrt(400 - town["points"]), 0.02)
    assert "another map" in estimate(min_size=4000)["reason"]
    if name.endswith("gpkg"):
        save(shapely.buffer(shapes, 8), checked(shapely.get_x(shapes)), strata)
        assert "polygons" in estimate()["reason"] and not (tmp_path / "b/areas.csv").exists()
