"""A class keeps its code, name and colour from the zones to the last file."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from numpy.testing import assert_array_equal
from PIL import Image

import entroseg
from entroseg import InputError
from entroseg.sizes import number_in

COVERS = ["water", "crops", "forest"]
CORNER = rasterio.Affine(10, 0, 500_000, 0, -10, 5_700_000)


def boxes(top=4, corner=CORNER):
    """One of 12 x 12 pixels in each stripe."""
    return [shapely.box(*corner @ (x, top + 12), *corner @ (x + 12, top)) for x in (4, 26, 48)]


def save(path, shapes, crs="EPSG:32631", **fields):
    columns = [np.array(v, object if isinstance(v[0], str) else None) for v in fields.values()]
    wkb = shapely.to_wkb(shapes)
    pyogrio.raw.write(path, wkb, columns, list(fields), geometry_type="Unknown", crs=crs)


def names_in(folder):
    """At each pixel, by the folder's own table."""
    table = pd.read_csv(f"{folder}/classes.csv", index_col="label")["name"]
    with rasterio.open(f"{folder}/labels.tif") as file:
        return table.reindex(range(256)).to_numpy(object)[file.read(1)]


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.fixture
def scene(command, write, stripes):
    """a.tif, whose stripes are far enough apart to be labelled without error. Gives 0, 1 and 2."""
    write.geotiff("a.tif", (stripes[0] + 200 * stripes[1].astype("u2")))
    return stripes[1] - 1


def draw_case(seed, write):
    """Writes zones as a raster, as coded and as named polygons, and their legends."""
    random, folder = np.random.default_rng(seed), Path(f"case{seed}")
    folder.mkdir()
    pool = [[0, 1, 2], [1, 2, 3], [2, 311, 5], [0, -4, 70_000], [211, 311, 512], [255, 1, 256]]
    codes, order = random.permutation(pool[seed % 6]).tolist(), random.permutation(3)
    names = random.permutation(["land", "land", "sea"] if seed % 2 else COVERS).tolist()
    raster = np.full((64, 64), -9999, "i4")
    for x, code in zip((4, 26, 48), codes, strict=True):
        raster[4:16, x : x + 12] = code
    write.geotiff(folder / "z.tif", raster, nodata=-9999)
    save(folder / "coded.gpkg", boxes(), **{"class": codes})
    save(folder / "named.gpkg", boxes(), **{"class": ["c", "a", "b"]})
    save(folder / "truth.gpkg", boxes(40), **{"class": codes})
    for file, keys in (("codes.csv", codes), ("names.csv", "cab")):
        rows = "".join(f"{keys[at]},{names[at]}\n" for at in order)
        (folder / file).write_text("label,name\n" + rows)
    pairs = {"z.tif": "codes.csv", "coded.gpkg": "codes.csv", "named.gpkg": "names.csv"}
    return (
        folder,
        {folder / zones: folder / legend for zones, legend in pairs.items()},
        np.array(names, object),
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_codes_legend_and_merges_give_the_same_name_at_every_pixel(command, write, scene, seed):
    folder, legends, names = draw_case(seed, write)
    for zones, legend in legends.items():
        truth = f"--truth {folder}/truth.gpkg" * (legend.name == "codes.csv")
        command(f"segment a.tif -o out --zones {zones} --legend {legend} {truth}")
        assert not truth or (summary()["truth"]["accuracy"], summary()["truth"]["pixels"]) == (
            1,
            432,
        )
        result = entroseg.segment("a.tif", zones=zones)
        result.with_legend(legend).save("library")
        result.with_legend("out/classes.csv").save("copied")
        command("segment a.tif -o applied --model out/model.json")
        for out in ("out", "library", "copied", "applied"):
            assert_array_equal(names_in(out), names[scene])


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_a_batch_gives_those_names_too(write, scene, shared):
    cases = [draw_case(seed, write) for seed in ([3] if shared else range(6))]
    rows = [
        (f"{folder}-{zones.stem}", zones, legend, names)
        for folder, legends, names in cases
        for zones, legend in legends.items()
        if not shared or legend.name == "codes.csv"
    ]
    lines = "".join(f"{name},a.tif,{zones},{legend}\n" for name, zones, legend, _ in rows)
    Path("s.csv").write_text("name,image,zones,legend\n" + lines)
    line = ["run", "s.csv", "-o", "out", "-c", "1", *["--shared-model"] * shared]
    subprocess.run([sys.executable, "-m", "entroseg", *line], check=True, capture_output=True)
    table = pd.read_csv("out/summary.csv", index_col="name")
    for name, _, _, names in rows:
        assert_array_equal(names_in(f"out/samples/{name}"), names[scene])
        for cover in () if shared else names:  # Its label differs among the samples.
            assert table[f"fraction_{cover}"][name] == pytest.approx((names[scene] == cover).mean())
    if shared:
        assert set(entroseg.load_model("out/model.json").apply("a.tif").classes["name"]) == {*names}


def test_named_zones_take_a_legends_numbers_by_name(command, scene):
    save("z.gpkg", boxes(), cover=COVERS)
    Path("l.csv").write_text("label,name,colour\n1,Water,blue\n2,crops,\n3,forest,\n9,ice,\n")
    command("segment a.tif -o out --zones z.gpkg --legend l.csv")
    assert summary()["zone_labels"] == [1, 2, 3]
    Path("l.csv").write_text("label,name,colour\n1,water,blue\n2,crops,\n3,forest,\n")
    table = entroseg.segment("a.tif", zones="z.gpkg").with_legend("l.csv").classes.set_index("name")
    assert table["mean"].idxmin() == "water" and table["colour"]["water"] == "#0000ff"


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("1,water\n2,crop\n3,forest", "--zones named.gpkg", "no row for crops"),
        ("1,a\n2,b\n3,c", "--zones named.gpkg", "There is no class 1"),
        ("1,crops\n2,forest\n3,water", "--zones both.gpkg --class-field id", "another class"),
        ("10,a\n20,b\n30,c", "--zones both.gpkg --class-field id", "There is no class 10"),
        ("1,a\n2,b", "--classes 3", "there are 3"),
        ("1,a\n2,b\n3,c\n4,d", "--classes 3", "there are 3"),
    ],
)
def test_a_legend_that_does_not_fit_is_refused(command, scene, rows, options, cause):
    save("named.gpkg", boxes(), cover=COVERS)
    save("both.gpkg", boxes(), cover=COVERS, id=[1, 2, 3])
    Path("l.csv").write_text(f"label,name\n{rows}\n")
    assert cause in command(f"segment a.tif -o out --legend l.csv {options}", 1).output


def test_failed_lookups_merge_nothing_and_name_wins_over_class(command, scene):
    Path("l.csv").write_text("label,name,class\n1,water,wet\n2,#N/A,dry\n3,#N/A,dry\n")
    command("segment a.tif -o out --classes 3 --legend l.csv")
    assert [row["name"] for row in summary()["classes"]] == ["water", "", ""]


def test_files_that_number_their_names_differently_meet_by_name(command, scene):
    save("one.gpkg", boxes(), id=[1, 2, 3], cover=COVERS)
    save("other.gpkg", boxes(20), id=[3, 1, 2], cover=COVERS)
    model = entroseg.fit(["a.tif"] * 2, zones=["one.gpkg", "other.gpkg"], class_field="id")
    model.save("m.json")
    command("segment a.tif -o out --model m.json --truth other.gpkg --class-field id")
    assert_array_equal(names_in("out"), np.take(COVERS, scene))
    assert (summary()["truth"]["accuracy"], summary()["truth"]["scored_by"]) == (1, "name")


def test_true_and_false_are_classes_and_a_results_map_names_its_own(command, scene):
    save("z.gpkg", boxes(), wet=[True, False, False], name=["wet", "dry", "dry"])
    command("segment a.tif -o first --zones z.gpkg --class-field wet")
    assert_array_equal(names_in("first") == "wet", scene == 0)
    save("z.gpkg", boxes(), cover=["wet", "dry", "dry"])
    command("segment a.tif -o out --zones z.gpkg --truth first/labels.tif")
    assert summary()["truth"]["accuracy"] == 1


@pytest.mark.parametrize("paint", [3, 512])
def test_a_model_of_large_codes_is_corrected_by_label_or_by_code(command, scene, paint):
    save("z.gpkg", boxes(), id=[311, 211, 512])
    save("c.gpkg", boxes(40)[1:2], id=[paint])
    result = entroseg.segment("a.tif", zones="z.gpkg").model.apply("a.tif", zones="c.gpkg")
    assert result.classes["code"].tolist() == [311, 211, 512] and result.labels[45, 30] == 3


def test_what_is_lost_is_counted_and_named(command, write, scene):
    road = shapely.box(*CORNER @ (20.6, 60), *CORNER @ (21.4, 0))
    save("z.gpkg", [*boxes(), road], cover=[*COVERS, "road"])
    write.geotiff("m.tif", (scene < 2).astype("u1"))
    Path("l.csv").write_text("label,name\n1,water\n2,crops\n3,forest\n")
    points = [(5, "water"), (5, "water"), (30, "crops"), (50, "forest"), (99, "ice"), (7, "")]
    rows = "".join(f"{500_005 + 10 * x};5699504,5;{cover}\n" for x, cover in points)
    Path("p.csv").write_text("Survey of May\n\nX;Y;Cover\n" + rows)
    command("segment a.tif -o out --zones z.gpkg --mask m.tif --truth p.csv --legend l.csv")
    truth, said = summary()["truth"], " ".join(summary()["warnings"])
    counts = [truth[key] for key in ("points", "pixels", "points_off_image", "points_masked")]
    assert counts == [5, 3, 1, 1] and truth["accuracy"] == 1
    for words in ("zone road holds no", "zone forest holds no", "forest, ice", "1 shapes have no"):
        assert words in said


@pytest.mark.parametrize("columns", ["lon,lat", "row,column"])
def test_points_in_degrees_or_in_pixels(command, scene, columns):
    places = [(40, 5), (40, 30), (40, 60)]
    if columns == "lon,lat":
        to_degrees = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform
        places = [to_degrees(*CORNER @ (column, row)) for row, column in places]
    rows = "".join(f"{a},{b},{code}\n" for code, (a, b) in enumerate(places))
    Path("p.csv").write_text(f"{columns},class\n{rows}")
    command("segment a.tif -o out --classes 3 --truth p.csv")
    assert summary()["truth"]["matching"] == {"1": 0, "2": 1, "3": 2}


@pytest.mark.parametrize(
    ("crs", "corner"),
    [
        (32750, rasterio.Affine(10, 0, 500_000, 0, -10, 9_900_000)),
        (32660, rasterio.Affine(5000, 0, 700_000, 0, -5000, 1_000_000)),  # Over the date line.
        (4326, rasterio.Affine(0.1, 0, 300, 0, -0.1, 40)),  # Longitudes from 0 to 360.
        (3413, rasterio.Affine(9000, 0, -99_000, 0, -9000, 500_000)),  # With the pole.
    ],
)
def test_a_mask_in_degrees_keeps_the_pixels_whose_centres_it_holds(
    command, write, stripes, crs, corner
):
    write.geotiff("a.tif", stripes[0], crs=crs, transform=corner)
    centres = corner @ tuple(np.mgrid[:64, :64][::-1] + 0.5)
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*centres)
    lon, line = (lon + 180) % 360 - 180, np.median(lat) + 1e-7
    far_side = shapely.box(-70, -10, -55, 3)
    ends = (lon.min() - 1, lon.max() + 1) if np.ptp(lon) < 180 else (-180, 180)
    save("m.gpkg", [shapely.box(ends[0], line, ends[1], 90), far_side], "EPSG:4326")
    assert (entroseg.segment("a.tif", 1, mask="m.gpkg").mask != (lat > line)).sum() <= 4


def test_an_outline_that_crosses_itself_has_both_lobes(command, scene):
    save("m.gpkg", [shapely.Polygon([CORNER @ at for at in [(0, 0), (64, 32), (64, 0), (0, 32)]])])
    rows, columns = np.mgrid[:64, :64] + 0.5
    assert_array_equal(
        entroseg.segment("a.tif", 1, mask="m.gpkg").mask, abs(rows - 16) < abs(columns - 32) / 2
    )


def test_each_part_of_the_grid_is_drawn_once(command, scene, monkeypatch):
    drawn, draw = [], rasterio.features.rasterize
    monkeypatch.setattr("rasterio.features.rasterize", lambda *a, **k: drawn.append(draw(*a, **k)))
    monkeypatch.setattr("entroseg.io.vectors.reader._CELL", (32, 32))
    monkeypatch.setattr("entroseg.io.inputs.OpenedInputs.loaded_bytes", 0)
    save("m.gpkg", [shapely.Point(CORNER @ (32, 32)).buffer(300)])
    command("segment a.tif -o out --mask m.gpkg --classes 3")
    assert len(drawn) == 4 and summary()["pixels"] == pytest.approx(np.pi * 900, rel=0.01)


@pytest.mark.parametrize("bare", [False, True])
def test_qupath_gives_names_and_colours(command, stripes, bare):
    Image.fromarray(stripes[0]).save("a.png")
    kinds = [
        {"name": "Lumen", "color": [1, 2, 3]},
        {"name": "Stroma", "colorRGB": -65536},
        {"names": ["Tumor", "Positive"]},
    ]
    features = [
        {
            "type": "Feature",
            "geometry": box.__geo_interface__,
            "properties": {"objectType": "annotation", "classification": kind},
        }
        for box, kind in zip(boxes(corner=rasterio.Affine.identity()), kinds, strict=True)
    ]
    Path("z.geojson").write_text(
        json.dumps(features if bare else {"type": "FeatureCollection", "features": features})
    )
    table = entroseg.segment("a.png", zones="z.geojson").classes
    assert table["name"].tolist() == ["Lumen", "Stroma", "Tumor: Positive"]
    assert table["colour"].tolist()[:2] == ["#010203", "#ff0000"]


@pytest.mark.parametrize("name", ["m.gpkg", "m.geojson"])
def test_degrees_are_not_taken_for_the_pixels_of_a_picture(command, stripes, name):
    Image.fromarray(stripes[0]).save("a.png")
    save(name, [shapely.box(10.2, 20.1, 11.7, 21.6)], "EPSG:4326")
    with pytest.raises(InputError, match="has no place on one"):
        entroseg.segment("a.png", mask=name)


def test_a_shapefile_that_lost_its_code_page_keeps_its_accents(command, scene):
    save("z.shp", boxes(), cover=["étang", "blé", "forêt"])
    Path("z.cpg").unlink()
    assert set(entroseg.segment("a.tif", zones="z.shp").classes["name"]) == {
        "étang",
        "blé",
        "forêt",
    }


@pytest.mark.parametrize(
    "cell", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\xa0234,5", "1.2345E+03"]
)
def test_a_coordinate_as_spreadsheets_write_it(cell):
    assert (number_in(cell), number_in("\N{MINUS SIGN}" + cell)) == (1234.5, -1234.5)
    assert number_in(cell + ".1") is None
