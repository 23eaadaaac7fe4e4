import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from entroseg import InputError, read_image
from entroseg.classes.table import ClassTable
from entroseg.colours import class_colours
from entroseg.io.label_file import LabelFile, MaskFile
from entroseg.io.read import open_image, read_labels
from entroseg.io.windows import Scratch
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.source import ArraySource, whole

PLANE = np.random.default_rng(0).integers(0, 4, (30, 41), dtype=np.uint8)
VOLUME = np.random.default_rng(0).integers(0, 4, (6, 9, 11), dtype=np.uint8)
OBLIQUE = np.array([[0, -1.6, 1.8, 7], [-1, 0, 0, -9], [0, 1.2, 2.4, 3], [0, 0, 0, 1]])


@pytest.fixture(autouse=True)
def small_slabs(monkeypatch):
    monkeypatch.setattr("entroseg.io.formats.tiff.writer._STRIP_BYTES", 170)
    monkeypatch.setattr("entroseg.io.formats.tiff.writer._STRIPS_AT_ONCE", 3)
    monkeypatch.setattr("entroseg.io.formats.nifti.writer._SLAB_BYTES", 400)


def written(path, *maps, name="labels", **options):
    image = open_image(path, **options)
    classes = ClassTable.of(range(1, 65)) if name == "labels" else None
    planes = [ArraySource(plane[None]) for plane in maps]
    write_maps(path.parent / map_name(name, image), Maps(planes, classes), image)
    return path.parent / map_name(name, image)


def on_grid(path, image_path, kind=LabelFile, frame=None):
    image = open_image(image_path, frame=frame)
    return kind(path, Scratch(), like=image).on_grid_of(image, Scratch()).read(whole(image.shape))


def test_labels_come_back_on_their_images_grid_with_zero_declared(encoded):
    path, pixels = encoded
    labels = (pixels % 4).astype(np.uint8)
    (values,), mask = on_grid(written(path, labels), path)
    assert_array_equal(values, labels)
    assert_array_equal(mask, labels > 0)


def test_a_picture_gets_a_png_with_a_palette_and_its_resolution(tmp_path):
    Image.fromarray(PLANE).save(tmp_path / "a.jpg", dpi=(300, 200))
    with Image.open(written(tmp_path / "a.jpg", PLANE)) as picture:
        assert_array_equal(picture, PLANE)
        assert_array_equal(
            picture.convert("RGBA"), np.dstack([class_colours()[PLANE], 255 * (PLANE > 0)])
        )
        assert picture.info["dpi"] == pytest.approx((300, 200), abs=0.02)


GCPS = [
    GroundControlPoint(row, col, 4 + col / 99, 52 - row / 99, 3) for row, col in np.ndindex(2, 2)
]
RPCS = RPC(0, 9, 52, 1, [1.0] * 20, [2.0] * 20, 15, 15, 4, 1, [3.0] * 20, [4.0] * 20, 20, 20)
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18 +R=6371229"


@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"transform": rasterio.Affine(8, 6, 500_000, 6, -8, 5_700_000)},
        {"crs": None},
        {"crs": "+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80 +units=us-ft"},
        {"crs": ROTATED_POLE, "transform": rasterio.Affine(0.1, 0, 4, 0, -0.1, 5)},
        {"crs": "EPSG:4326", "transform": None, "gcps": GCPS},
        {"crs": None, "transform": None, "rpcs": RPCS},
        {"edit": lambda dataset: dataset.update_tags(AREA_OR_POINT="Point")},
    ],
)
def test_gdal_reads_our_maps_with_the_inputs_geometry(tmp_path, write, profile):
    def geometry(dataset):
        points = [(p.row, p.col, p.x, p.y, p.z) for p in dataset.gcps[0]]
        rpcs = dataset.rpcs and dataset.rpcs.to_dict()
        return dataset.crs, dataset.transform, points, dataset.gcps[1], rpcs

    path = write.geotiff(tmp_path / "a.tif", PLANE, **profile)
    floats = [PLANE / np.float32(3), PLANE / np.float32(7)]
    with (
        rasterio.open(path) as image,
        rasterio.open(written(path, PLANE)) as labels,
        rasterio.open(written(path, *floats, name="memberships")) as memberships,
    ):
        assert geometry(image) == geometry(labels) == geometry(memberships)
        assert_array_equal(labels.read(1), PLANE)
        assert_array_equal(memberships.read(), floats)
        assert labels.nodata == 0 and labels.colormap(1)[2][:3] == tuple(class_colours()[2])


def test_a_stack_keeps_its_calibration_for_imagej(tmp_path):
    np.save(tmp_path / "a.npy", VOLUME)
    options = {"spacing": (2, 0.25, 0.5), "unit": "µm"}
    with tifffile.TiffFile(written(tmp_path / "a.npy", VOLUME, **options)) as tiff:
        assert_array_equal(tiff.asarray(), VOLUME)
        assert tiff.imagej_metadata.items() >= {"slices": 6, "spacing": 2, "unit": "um"}.items()
        assert tiff.pages[0].resolution == (2, 4)
    assert read_labels(tmp_path / "labels.tif").spacing == (2, 0.25, 0.5)
    floats = [VOLUME / np.float32(3), VOLUME / np.float32(7)]
    path = written(tmp_path / "a.npy", *floats, name="memberships")
    assert_array_equal(read_image(path).pixels, np.stack(floats, -1))


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nibabel_reads_our_maps_with_both_of_the_inputs_placements(tmp_path, kind):
    image = kind(np.stack([VOLUME] * 2, -1) * 0.37, OBLIQUE)
    image.set_qform(np.diag([1, 2, 3, 1]), "scanner")
    image.set_sform(OBLIQUE, "mni")
    nibabel.save(image, tmp_path / "a.nii")
    labels = nibabel.load(written(tmp_path / "a.nii", VOLUME, frame=1))
    assert_array_equal(np.asarray(labels.dataobj), VOLUME, strict=True)
    for form in ("get_qform", "get_sform"):
        ours, theirs = getattr(labels, form)(coded=True), getattr(image, form)(coded=True)
        assert_allclose(ours[0], theirs[0], atol=1e-6)
        assert ours[1] == theirs[1]
    floats = [VOLUME / np.float32(3), VOLUME / np.float32(7)]
    memberships = nibabel.load(written(tmp_path / "a.nii", *floats, name="memberships", frame=1))
    assert_array_equal(memberships.get_fdata(), np.stack(floats, -1))
    one = nibabel.load(written(tmp_path / "a.nii", VOLUME[..., 0], axes="XYZC", frame=5))
    assert_allclose(one.affine @ (0, 0, 0, 1), OBLIQUE @ (0, 0, 4, 1), atol=1e-5)


def test_a_dicom_series_gets_a_nifti_in_the_patients_space(tmp_path, write):
    labels = nibabel.load(written(write.series(tmp_path / "ct", VOLUME), VOLUME))
    assert_array_equal(labels.get_fdata(), VOLUME.T)
    assert_allclose(labels.affine @ (3, 2, 4, 1), (17.6, 29, 20, 1), rtol=1e-6)


def test_a_mask_saved_with_other_axes_is_laid_on_the_images_grid(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME)
    turned = nibabel.load(written(folder, VOLUME)).as_reoriented([[1, -1], [2, 1], [0, -1]])
    nibabel.save(turned, tmp_path / "turned.nii")
    assert_array_equal(on_grid(tmp_path / "turned.nii", folder)[0][0], VOLUME)
    np.save(tmp_path / "plain.npy", VOLUME)
    for name in ("plain.npy", "labels.nii.gz"):
        assert_array_equal(on_grid(tmp_path / name, folder, frame=3)[0][0], VOLUME[2])


@pytest.mark.parametrize(
    ("profile", "shape", "told"),
    [
        ({}, (30, 40), "30 x 40 pixels"),
        ({"transform": rasterio.Affine(10, 0, 500_005, 0, -10, 5_700_000)}, (30, 41), "500005"),
        ({"transform": rasterio.Affine(9, 0, 500_000, 0, -9, 5_700_000)}, (30, 41), "9 x 9"),
        ({"crs": "EPSG:32632"}, (30, 41), "EPSG:32632"),
    ],
)
def test_a_mask_on_another_grid_is_refused_with_both_grids(tmp_path, write, profile, shape, told):
    image = write.geotiff(tmp_path / "a.tif", PLANE)
    mask = write.geotiff(tmp_path / "mask.tif", np.ones(shape, np.uint8), **profile)
    ours = r"30 x 41 pixels of 10 x 10 from \(500000, 5700000\) in EPSG:32631"
    with pytest.raises(InputError, match=f"mask.tif is not on the grid of .*a.tif.*{told}.*{ours}"):
        on_grid(mask, image, MaskFile)


def test_a_volume_with_another_origin_is_refused(tmp_path, write):
    image = write.nifti(tmp_path / "a.nii", VOLUME, OBLIQUE)
    mask = write.nifti(tmp_path / "mask.nii", VOLUME, OBLIQUE + np.eye(4, k=3))
    with pytest.raises(InputError, match=r"from \(8, -9, 3\).*from \(7, -9, 3\)"):
        on_grid(mask, image, MaskFile)


def test_masks_as_people_save_them(tmp_path):
    inside = np.zeros((30, 41), bool)
    inside[5:21, 7:30] = True
    np.save(tmp_path / "a.npy", inside)
    white_first = Image.fromarray((~inside).astype(np.uint8))
    white_first.putpalette([255] * 3 + [0] * 3)
    white_first.save(tmp_path / "palette.png")
    Image.fromarray(inside).save(tmp_path / "bits.tif")
    Image.fromarray(inside).convert("RGB").save(tmp_path / "lossy.jpg")
    for name in ("a.npy", "palette.png", "bits.tif", "lossy.jpg"):
        assert_array_equal(on_grid(tmp_path / name, tmp_path / "a.npy", MaskFile)[0][0], inside)


def test_label_maps_of_colours_floats_and_what_is_no_label_map(tmp_path):
    Image.fromarray(np.array([[(255, 0, 0), (0, 0, 9)]], np.uint8)).save(tmp_path / "a.png")
    assert read_labels(tmp_path / "a.png").pixels.tolist() == [[0xFF0000, 9]]
    np.save(tmp_path / "a.npy", [[0, 2.0], [np.nan, 7]])
    labels = read_labels(tmp_path / "a.npy")
    assert labels.pixels[labels.mask].tolist() == [0, 2, 7]
    np.save(tmp_path / "a.npy", [[0, 2.5], [1, 7]])
    Image.fromarray(PLANE).save(tmp_path / "a.jpg")
    for name, cause in (("a.npy", "whole numbers"), ("a.jpg", "JPEG")):
        with pytest.raises(InputError, match=cause):
            read_labels(tmp_path / name)


@pytest.mark.parametrize(
    "palette", [[0] * 12, [68, 1, 84, 49, 104, 142, 53, 183, 121, 253, 231, 37]]
)
def test_a_palette_that_is_a_legend_leaves_labels_and_masks_their_values(tmp_path, palette):
    picture = Image.fromarray(PLANE)
    picture.putpalette(palette)
    picture.save(path := tmp_path / "a.png")
    assert_array_equal(on_grid(path, path)[0][0], PLANE)
    assert_array_equal(on_grid(path, path, MaskFile)[0][0], PLANE > 0)


def test_a_grey_label_map_survives_an_optimisers_palette(tmp_path):
    picture, greys = Image.fromarray(PLANE), np.array([255, 7, 0, 1], np.uint8)
    picture.putpalette(greys.repeat(3).tobytes())
    picture.save(tmp_path / "a.png")
    assert_array_equal(read_labels(tmp_path / "a.png").pixels, greys[PLANE])


@pytest.mark.parametrize(
    "fields",
    [
        {"qform_code": 0, "quatern_b": 3, "quatern_c": np.nan},
        {"quatern_c": 1.000001},
        {"srow_x": 0, "srow_y": 0, "srow_z": 0},
        {"qform_code": 0, "pixdim": 1},
    ],
)
def test_one_sound_placement_of_a_nifti_is_enough(tmp_path, fields):
    affine = np.diag([-2.0, 2, 2, 1])
    image = nibabel.Nifti1Image(VOLUME, affine)
    image.set_qform(affine, "scanner")
    nibabel.save(image, path := tmp_path / "a.nii")
    header = nibabel.Nifti1Header(path.read_bytes()[:348])
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock + path.read_bytes()[348:])
    assert open_image(path).spacing == (2, 2, 2)
    assert_allclose(nibabel.load(written(path, VOLUME)).affine, affine, atol=1e-5)


def test_a_tilted_gantry_keeps_its_shear_and_its_voxels_volume(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME, ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6])
    labels = nibabel.load(written(folder, VOLUME))
    assert_allclose(labels.affine @ (0, 2, 4, 1), (20, 29.2, 19.4, 1), rtol=1e-6)
    assert labels.header["qform_code"] == 0
    for size in (np.prod(labels.header.get_zooms()), open_image(folder).pixel_sizes(())):
        assert size == pytest.approx(0.5 * 0.8 * 2.5 * 0.8)
