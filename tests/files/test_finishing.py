"""Legends, vectors, regions and the notebook's result, as a user meets them."""

import json
import pickle
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import rasterio
import rasterio.features
import rasterio.shutil
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import entroseg
from entroseg.figures.overview import Overview
from entroseg.io.formats import files_of

LEGEND = "label,name,colour\n1,water,#0000ff\n2,Forêt,darkgreen\n3,forêt,\n"
COVERS = ["water", "forest", "bare"]


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def labels_in(folder="out"):
    with rasterio.open(f"{folder}/labels.tif") as file:
        return file.read(1)


def on_map(shapes):
    """From columns and rows."""
    return shapely.transform(shapes, lambda xy: xy * [10, -10] + [500_000, 5_700_000])


def save_shapes(path, shapes, crs="EPSG:32631", layer=None, **fields):
    shapes = on_map(shapes)
    move = pyproj.Transformer.from_crs("EPSG:32631", crs, always_xy=True).transform
    wkb = shapely.to_wkb(shapely.transform(shapes, move, interleaved=False))
    columns = [np.array(v, object if isinstance(v[0], str) else None) for v in fields.values()]
    kind = shapes[0].geom_type
    pyogrio.raw.write(path, wkb, columns, list(fields), crs=crs, geometry_type=kind, layer=layer)


def squares():
    return [shapely.box(left, 2, left + 12, 14) for left in (4, 26, 48)]


@pytest.fixture
def scene(command, write, stripes):
    write.geotiff("a.tif", stripes[0])
    return stripes[1]


def test_a_legend_names_colours_and_merges_without_a_new_fit(command, scene, monkeypatch):
    command("segment a.tif -o first --memberships --no-search-figure")
    Path("legend.csv").write_text(LEGEND, encoding="utf-8")
    monkeypatch.setattr("entroseg.fitting.new_model.fit_sources", None)
    command("segment a.tif -o out --model first/model.json --legend legend.csv --memberships")
    assert_array_equal(labels_in(), np.minimum(labels_in("first"), 2))
    table = pd.read_csv("out/classes.csv", keep_default_na=False)
    assert table[["label", "name", "colour", "merged"]].values.tolist() == [
        [1, "water", "#0000ff", ""],
        [2, "Forêt", "#006400", "2 3"],
    ]
    with rasterio.open("first/memberships.tif") as old, rasterio.open("out/memberships.tif") as new:
        assert_allclose(new.read(), [old.read(1), old.read(2) + old.read(3)], atol=1e-6)
    with rasterio.open("out/labels.tif") as file:
        assert file.colormap(1)[2][:3] == (0, 100, 0)
    rasterio.shutil.copy("out/labels.tif", "seen.vrt", driver="VRT")
    assert "<Category>Forêt</Category>" in Path("seen.vrt").read_text(encoding="utf-8")
    labels = Overview.read("out/overview.png").panels(2)[0].convert("RGB")
    assert (0, 0, 255) in [colour for _, colour in labels.getcolors()]

    command("segment a.tif -o travelled --model out/model.json")
    command("segment a.tif -o copied --model first/model.json --legend out/classes.csv")
    for folder in ("travelled", "copied"):
        assert Path(folder, "classes.csv").read_bytes() == Path("out/classes.csv").read_bytes()


def test_a_legend_is_read_as_a_spreadsheet_saves_it(command, scene):
    text = "Mine\n\nLabel;Name;Color;mean\n1;'=eau;0 0 255;6,5\n;;;\n2,0;forêt;006400;\n3;;;\n"
    Path("legend.csv").write_text(text, encoding="cp1252", newline="\r\n")
    command("segment a.tif -o out --classes 3 --legend legend.csv")
    rows = [(row["name"], row["colour"]) for row in summary()["classes"]]
    assert rows == [("=eau", "#0000ff"), ("forêt", "#006400"), ("", "#009e73")]
    assert ",'=eau," in Path("out/classes.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("9,ice,", "--classes 3", "no class 9"),
        ("1,a,\n1,b,", "", "line 3: the label 1 is there twice"),
        ("1,a,blurple", "", "no colour"),
        ("1,dark,\n2,bright,", "", "the search found 3"),
    ],
)
def test_a_wrong_legend_is_refused(command, scene, rows, options, cause):
    Path("legend.csv").write_text(f"label,name,colour\n{rows}\n")
    said = command(f"segment a.tif -o out --legend legend.csv {options}", 1).output
    assert "legend.csv" in said and cause in said


def test_a_volume_gets_names_for_itk_snap_three_planes_and_regions(command, write, stripes):
    affine = np.diag([2.0, 1, 3, 1])
    write.nifti("a.nii", np.repeat(stripes[0][:20, :, None], 8, axis=2), affine)
    Path("legend.csv").write_text(LEGEND, encoding="utf-8")
    command("segment a.nii -o out --classes 3 --legend legend.csv --regions --min-size 1ml")
    lines = Path("out/labels.txt").read_text(encoding="utf-8").splitlines()
    assert lines[1:] == ['1 0 0 255 1 1 1 "water"', '2 0 100 0 1 1 1 "Forêt"']
    assert len({panel.size for panel in Overview.read("out/overview.png").panels(0)}) == 3
    water = np.argwhere(nibabel.load("out/labels.nii.gz").get_fdata() == 1)
    first, _ = pd.read_csv("out/regions.csv").to_dict("records")
    assert first["volume_mm3"] == 6 * len(water)
    assert_allclose([first[axis] for axis in "xyz"], water.mean(axis=0) * [2, 1, 3])
    assert "is a volume" in command("segment a.nii -o flat --polygons", 1).output
    assert "an area" in command("segment a.nii -o flat --min-size 1ha", 1).output


@pytest.mark.parametrize(
    ("file", "crs"), [("z.shp", "EPSG:3857"), ("z.geojson", "EPSG:4326"), ("z.gpkg", "EPSG:32631")]
)
def test_polygons_train_and_points_score(command, scene, file, crs):
    save_shapes(file, squares(), crs, id=[30, 7, 255], cover=COVERS)
    # Two in one pixel, one wrong, one in a training square and one off the image.
    places = [(5.2, 40.5), (5.8, 40.5), (30.5, 40.5), (55.5, 40.5), (8.5, 8.5), (900, 5)]
    names = ["Water", "water ", "forest", "forest", "water", "bare"]
    save_shapes("t.gpkg", shapely.points(places), "EPSG:4326", seen=names)
    command(
        f"segment a.tif -o out --zones {file} --class-field ID --truth t.gpkg --truth-field seen"
    )
    assert labels_in()[40, [5, 30, 55]].tolist() == [30, 7, 255]
    rows = [(row["label"], row["name"]) for row in summary()["classes"]]
    assert rows == [(7, "forest"), (30, "water"), (255, "bare")]
    truth = summary()["truth"]
    assert (truth["accuracy"], truth["pixels"], truth["training_pixels"]) == (0.75, 4, 1)
    assert pd.read_csv("out/accuracy.csv")["name"].tolist() == ["forest", "water"]
    assert len(files_of(Path(file))) == (5 if file == "z.shp" else 1)


def test_a_truth_that_lacks_the_zones_field_is_read_by_its_class(command, scene):
    save_shapes("z.gpkg", squares(), "EPSG:32631", id=[30, 7, 255])
    points = shapely.points([(5.5, 40.5), (30.5, 40.5)])
    save_shapes("t.gpkg", points, "EPSG:32631", stratum=[7, 7], **{"class": [30, 7]})
    command("segment a.tif -o out --zones z.gpkg --class-field id --truth t.gpkg")
    assert summary()["truth"]["accuracy"] == 1


def test_swapped_zones_score_badly_and_training_pixels_do_not_count(command, write, scene):
    zones = np.where(np.arange(64)[:, None] < 8, np.array([0, 3, 2, 1], np.uint8)[scene], 0)
    write.geotiff("zones.tif", zones)
    write.geotiff("truth.tif", scene)
    command("segment a.tif -o out --zones zones.tif --truth truth.tif")
    command("segment a.tif -o new --model out/model.json --trained-on zones.tif --truth truth.tif")
    for folder in ("out", "new"):
        assert "numbered alike" in summary(folder)["warnings"][-1]
        truth = summary(folder)["truth"]
        assert truth["pixels"] == 56 * 64 and truth["scored_by"] == "number"
        assert truth["accuracy"] == pytest.approx((labels_in(folder) == scene)[8:].mean())
        assert 0.3 < truth["accuracy"] < 0.35
    said = command("segment a.tif -o out --zones zones.tif --truth zones.tif", 1).output
    assert "only training pixels" in said


def test_a_truth_follows_the_legend_s_merges_by_the_zones_names(command, scene):
    save_shapes("all.gpkg", squares(), layer="train", cover=COVERS)
    later = [shapely.affinity.translate(square, 0, 30) for square in squares()]
    save_shapes("all.gpkg", later, layer="test", cover=COVERS)
    given = "a.tif --zones all.gpkg --truth all.gpkg"
    assert "train, test" in command(f"segment {given} -o out", 1).output
    Path("legend.csv").write_text("label,name\nbare,land\nforest,land\nwater,lake\n")
    command(f"segment {given} -o out --zones-layer train --truth-layer test --legend legend.csv")
    assert labels_in()[40, [5, 30, 55]].tolist() == [3, 1, 1]
    assert summary()["truth"]["accuracy"] == 1 and summary()["truth"]["pixels"] == 3 * 144


def test_polygons_mask_an_image_from_inside_or_outside(command, scene):
    ring = shapely.box(4, 6, 60, 50).difference(shapely.box(10, 10, 20, 20))
    save_shapes("m.geojson", [ring], "EPSG:4326")
    inside = np.zeros(scene.shape, bool)
    inside[6:50, 4:60], inside[10:20, 10:20] = True, False
    command("segment a.tif -o out --classes 3 --mask m.geojson")
    assert_array_equal(labels_in() > 0, inside)
    command("segment a.tif -o out --classes 3 --mask m.geojson --mask-exclude 1")
    assert_array_equal(labels_in() > 0, ~inside)


def test_shapes_that_cannot_serve_are_refused(command, scene):
    save_shapes("far.gpkg", [shapely.box(900, 900, 950, 950)], id=[1])
    save_shapes("z.shp", squares(), id=[1, 2, 3], cover=COVERS)
    Path("cut.geojson").write_text('{"type": "FeatureCollection", "features": [{')
    Path("text.gpkg").write_text("<OGRVRTDataSource/>")
    for options, cause in {
        "--zones far.gpkg": "far.gpkg: none of its shapes lies on a.tif",
        "--zones z.shp": "--class-field. Its fields are id, cover",
        "--zones z.shp --class-field cover --truth a.tif": "the zones' are names",
        "--mask cut.geojson": "cut.geojson: the file is damaged",
        "--mask text.gpkg": "text.gpkg: its content",
        "--mask none.shp": "none.shp: No such file",
    }.items():
        assert cause in command(f"segment a.tif -o out {options}", 1).output


def test_polygons_are_the_regions_and_none_is_too_small(command, write, stripes):
    pixels = stripes[0].copy()
    pixels[10:16, 5:11], pixels[30:40, 5:10], pixels[60:] = 180, 180, 0
    write.geotiff("a.tif", pixels, nodata=0)
    for folder in ("out", "again"):
        command(f"segment a.tif -o {folder} --classes 3 --min-size 0.5ha --polygons --regions")
    assert summary()["files"] == summary("again")["files"]
    assert labels_in()[[12, 35], 7].tolist() == [1, 3]
    meta, _, wkb, columns = pyogrio.raw.read("out/regions.gpkg")
    shapes, fields = shapely.from_wkb(wkb), dict(zip(meta["fields"], columns, strict=True))
    assert meta["crs"] == "EPSG:32631" and shapely.is_valid(shapes).all()
    pairs = zip(shapes, fields["label"].tolist(), strict=True)
    drawn = rasterio.features.rasterize(pairs, (64, 64), transform=write.utm["transform"])
    assert_array_equal(drawn, labels_in())
    table = pd.read_csv("out/regions.csv", index_col="region").loc[fields["region"]]
    assert len(table) == 4 and table["area_m2"].min() == 5000
    assert_allclose(table["area_m2"], shapely.area(shapes))
    assert_allclose(table[["x", "y"]], shapely.get_coordinates(shapely.centroid(shapes)), atol=0.01)


def test_a_plain_picture_s_polygons_come_back_as_its_truth(command, stripes):
    Image.fromarray(stripes[0]).save("a.png")
    command("segment a.png -o first --classes 3 --polygons")
    command("segment a.png -o out --classes 3 --truth first/regions.gpkg --class-field label")
    assert summary()["truth"]["accuracy"] == 1 and summary()["truth"]["pixels"] == 64 * 64
    assert "--spacing" in command("segment a.png -o out --min-size 1mm2", 1).output


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_the_bias_field_is_the_one_that_was_put_in(command, write, scale):
    rows, columns = np.mgrid[:128, :128]
    clean = np.where((rows // 16 + columns // 16) % 2, 160.0, 100.0)
    clean += np.random.default_rng(0).normal(0, 3, clean.shape)
    ramp = columns / 127 - 0.5
    pixels = clean * np.exp(0.4 * ramp) if scale == "log" else clean + 50 * ramp
    write.geotiff("a.tif", pixels.astype("f4"))
    command(f"segment a.tif -o out --classes 2 --shading on --scale {scale} --bias-field")
    field, flat = (entroseg.read_image(f"out/{n}.tif").pixels for n in ("bias_field", "corrected"))
    assert_allclose(flat * field if scale == "log" else flat + field, pixels, rtol=1e-5)
    assert np.std(flat - clean) < 0.1 * np.std(pixels - clean)
    command("segment a.tif -o out --classes 2 --shading off --bias-field")
    assert "no bias field" in summary()["warnings"][-1]


def test_a_large_label_map_has_overviews(command, write, stripes):
    write.geotiff("a.tif", np.tile(stripes[0][:32], 66))
    command("segment a.tif -o out --classes 3")
    with rasterio.open("out/labels.tif") as file:
        assert file.overviews(1) == [2, 4, 8]
    with rasterio.open("out/labels.tif", overview_level=1) as level:
        assert_array_equal(level.read(1), labels_in()[2::4, 2::4])
    assert_array_equal(entroseg.read_image("out/labels.tif").pixels, labels_in())


def test_a_photo_keeps_its_colours_in_the_overview(command, stripes):
    photo = np.dstack([stripes[0], stripes[0] // 4, 255 - stripes[0] // 8])
    Image.fromarray(photo).save("a.png")
    command("segment a.png -o out --classes 3")
    assert_array_equal(np.asarray(Overview.read("out/overview.png").panels(0)[0])[::4, ::4], photo)


def test_the_library_saves_what_the_command_writes(command, scene):
    Path("legend.csv").write_text(LEGEND, encoding="utf-8")
    save_shapes("m.gpkg", [shapely.box(2, 2, 60, 50)])
    options = "--mask m.gpkg --legend legend.csv --min-size 0.1ha --polygons --memberships"
    command(f"segment a.tif -o out --no-search-figure {options}")
    for image in ("a.tif", [Path("a.tif")], entroseg.read_image("a.tif")):
        result = entroseg.segment(image, mask="m.gpkg").with_min_size("0.1ha")
        result = pickle.loads(pickle.dumps(result.with_legend("legend.csv")))
        result.save("saved", polygons=True, memberships=True)
        assert summary("saved")["files"] == summary()["files"]
        shutil.rmtree("saved")


def test_a_result_merges_and_shows_itself(stripes, tmp_path):
    result = entroseg.segment(stripes[0])
    before = result.labels.copy(), result.classes, result.memberships
    merged = result.merge(1, 3, name="<b>outer</b>")
    assert_array_equal(merged.labels, np.where(before[0] == 2, 2, 1))
    assert_array_equal(result.labels, before[0])
    assert_array_equal(merged.model.apply(stripes[0]).labels, merged.labels)
    assert merged.n_classes == len(merged.memberships) == len(merged.classes) == 2
    assert merged.merge([1, 2]).classes["merged"].tolist() == ["1 2 3"]
    assert merged.with_classes(2).classes["name"].tolist() == ["", ""]
    page = merged._repr_html_()
    assert "data:image/png" in page and "&lt;b&gt;outer" in page and "<b>" not in page
    merged.save(tmp_path)
    assert_array_equal(Image.open(tmp_path / "labels.png"), merged.labels)
    with pytest.raises(entroseg.InputError, match="no class 7"):
        result.merge(1, 7)


def test_the_library_learns_names_from_polygons(command, scene):
    save_shapes("z.gpkg", squares(), id=[3, 1, 2], cover=COVERS)
    result = entroseg.segment("a.tif", zones="z.gpkg", class_field="id")
    assert result.classes["name"].tolist() == ["forest", "bare", "water"]
    assert result.labels[40, [5, 30, 55]].tolist() == [3, 1, 2]
    assert result.memberships[:, 40, 5].argmax() == 2


def test_codes_over_255_keep_their_names_and_are_scored_by_number(command, write, scene):
    """A fourth class lies where the image has no data."""
    shapes = [*squares(), shapely.box(4, 60, 12, 64)]
    save_shapes("z.gpkg", shapes, code=[512, 311, 333, 211], cover=[*COVERS, "crops"])
    save_shapes("m.gpkg", [shapely.box(0, 0, 64, 56)])
    write.geotiff("t.tif", np.array([0, 512, 311, 333], np.int16)[scene])
    command("segment a.tif -o out --zones z.gpkg --class-field code --truth t.tif --mask m.gpkg")
    assert [row["name"] for row in summary()["classes"]] == COVERS
    assert summary()["truth"]["accuracy"] > 0.99 and summary()["truth"]["scored_by"] == "number"
    assert "211 (crops)" in summary()["warnings"][0]


def test_a_shared_model_numbers_names_alike_in_all_files(scene):
    save_shapes("one.gpkg", squares()[:2], cover=COVERS[:2])
    save_shapes("two.gpkg", squares()[1:], cover=["Forest", "bare"])
    entroseg.fit(["a.tif", "a.tif"], zones=["one.gpkg", "two.gpkg"]).save("model.json")
    result = entroseg.load_model("model.json").apply("a.tif")
    names = result.classes.set_index("label")["name"].str.lower()
    assert names[result.labels[40, [5, 30, 55]]].tolist() == COVERS


def test_the_wound_of_a_real_film_closes(shared_data):
    film = shared_data / "jobs/scratch_assay.tif"
    frames = [entroseg.read_image(film, frame=frame) for frame in range(1, 11)]
    results = list(map(entroseg.fit(frames).apply, frames))
    wound = results[0].classes["deviation"].idxmin()
    shares = [result.with_min_size(500).classes["fraction"][wound] for result in results]
    assert (np.diff(shares) < 0).all() and shares[-1] < shares[0] / 2
