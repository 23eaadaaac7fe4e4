"""Several files as the bands of one image, and masks on other grids."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from nibabel import Nifti1Image
from nibabel.processing import resample_from_to
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.vrt import WarpedVRT

from entroseg import InputError, read_image
from entroseg.io.names import distinct_names
from entroseg.io.read import read_labels
from entroseg.io.windows import Scratch
from entroseg.source import whole
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 9000, shape, dtype=np.uint16)


def grid(size, left=0, top=0):
    return rasterio.Affine(size, 0, 500_000 + left, 0, -size, 5_700_000 + top)


def warped(path, like):
    with rasterio.open(like) as image, rasterio.open(path) as band:
        where = {"transform": image.transform, "width": image.width, "height": image.height}
        with WarpedVRT(band, **where) as resampled:
            return resampled.read(1, masked=True)


def counted(**inputs):
    source = open_inputs(Inputs(**inputs), Scratch()).source
    return source.read(whole(source.shape))[1]


@pytest.fixture
def landsat(tmp_path, write, stripes):
    """A folder as it is delivered, and its bands by name."""
    folder, rng = tmp_path / "scene", np.random.default_rng(0)
    folder.mkdir()
    bands = {}
    for name in ("SR_B2", "SR_B4", "ST_B10", "QA_PIXEL"):
        bands[name] = (600.0 * stripes[1] + rng.normal(0, 99, (64, 64))).astype(np.uint16)
        bands[name][len(bands)] = 0
        write.geotiff(folder / f"LC08_L2SP_T1_{name}.TIF", bands[name], nodata=0)
    Image.fromarray(stripes[0][::4, ::4]).save(folder / "LC08_L2SP_T1_thumb_small.jpeg")
    (folder / "LC08_L2SP_T1_MTL.txt").write_text("GROUP = LANDSAT_METADATA_FILE\n")
    return bands


def test_band_files_give_the_labels_of_their_stack(command, landsat, write):
    stack = np.stack([landsat[name] for name in ("SR_B4", "ST_B10", "SR_B2")])
    write.geotiff("stack.tif", stack, nodata=0)
    command("segment stack.tif -o stack --classes 3")
    command("segment scene --bands b04,B10,SR_B2 -o folder --classes 3")
    files = [f"scene/LC08_L2SP_T1_{name}.TIF" for name in ("SR_B4", "ST_B10", "SR_B2")]
    command(f"segment {' '.join(files)} -o files --classes 3")
    for out in ("folder", "files"):
        assert Path(out, "labels.tif").read_bytes() == Path("stack/labels.tif").read_bytes()
        assert_array_equal(
            pd.read_csv(f"{out}/classes.csv")["mean_ST_B10"],
            pd.read_csv("stack/classes.csv")["mean_2"],
        )
    assert len(json.loads(Path("files/summary.json").read_text())["inputs"]) == 3
    table = command(f"entropy {' '.join(files)} files/labels.tif --csv").stdout
    assert table.splitlines()[1].startswith("SR_B4,1,")


def test_quality_layers_are_not_taken_for_bands(tmp_path, landsat):
    with pytest.raises(InputError, match=r"QA_PIXEL.*--bands"):
        read_image(tmp_path / "scene")
    with pytest.raises(InputError, match="no band 'B5': its bands are QA_PIXEL, SR_B2"):
        read_image(tmp_path / "scene", bands=("B4", "B5"))
    with pytest.raises(InputError, match="'SR' could be any of"):
        read_image(tmp_path / "scene", bands=("SR",))


def test_the_bands_of_one_file_are_picked_by_their_descriptions(command, write):
    def describe(dataset):
        dataset.descriptions = ("blue", "red", "near infrared")

    write.geotiff("a.tif", noise(3, 20, 30), edit=describe)
    image = read_image("a.tif", bands=("Near_Infrared", 1))
    assert_array_equal(image.pixels, np.dstack(noise(3, 20, 30)[[2, 0]]))
    assert image.band_names == ("near infrared", "blue")
    for bands, column in (("red,blue", "mean_red"), ("2,1", "mean_2")):
        command(f"segment a.tif -o out --classes 1 --bands {bands}")
        assert pd.read_csv("out/classes.csv")[column][0] == pytest.approx(
            noise(3, 20, 30)[1].mean()
        )


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["T33_B02_10m.jp2", "T33_B8A_20m.jp2"], ["B02_10m", "B8A_20m"]),
        (["sub-01_T1w.nii.gz", "sub-01_T2w.nii.gz"], ["T1w", "T2w"]),
        (["may/vv.tif", "june/vv.tif"], ["may", "june"]),
        (["band_1.tif", "band_2.tif"], ["band_1", "band_2"]),
        (["dem.tif", "dem_slope.tif"], ["dem", "dem_slope"]),
    ],
)
def test_a_band_is_named_by_what_tells_its_file_apart(paths, names):
    assert distinct_names([Path(path) for path in paths]) == names


@pytest.mark.parametrize(
    ("shape", "transform"),
    [
        ((30, 45), grid(20)),
        ((10, 15), grid(60)),
        ((31, 46), grid(20, -5, 5)),  # As Landsat's bands lie on its panchromatic one.
        ((55, 80), grid(10, 70, -30)),
        ((25, 40), grid(23, 7, -11)),
    ],
)
def test_other_bands_are_resampled_as_gdal_does(tmp_path, write, monkeypatch, shape, transform):
    monkeypatch.setattr("entroseg.io.assembly.views._CELL_SIDE", {2: 16})
    fine = write.geotiff(tmp_path / "fine.tif", noise(60, 90))
    values = noise(*shape, seed=1)
    values[3, 4] = 0
    coarse = write.geotiff(tmp_path / "coarse.tif", values, transform=transform, nodata=0)
    expected = warped(coarse, fine)
    paths = [fine, coarse] if transform.a == 10 else [coarse, fine]
    image = read_image(paths, bands=("coarse", "fine")[:: 1 if transform.a > 10 else -1])
    assert image.geometry.transform == grid(10)
    assert_array_equal(image.mask, ~expected.mask)
    band = image.pixels[..., image.band_names.index("coarse")]
    assert_array_equal(band[image.mask], expected.compressed())


@pytest.mark.parametrize("profile", [{"transform": grid(10, 800)}, {"crs": "EPSG:32632"}])
def test_a_neighbouring_tile_or_another_crs_is_no_band(tmp_path, write, profile):
    write.geotiff(tmp_path / "a.tif", noise(60, 90))
    write.geotiff(tmp_path / "b.tif", noise(60, 90), **profile)
    with pytest.raises(InputError, match=r"b\.tif is no band of the same scene as a\.tif"):
        read_image(tmp_path)


def test_a_coarse_second_contrast_is_resampled_as_nibabel_does(tmp_path, write):
    thick = np.array([[-1, 0, 0, 11], [0, 1, 0, 0], [0, 0, 3, 1], [0, 0, 0, 1.0]])
    write.nifti(tmp_path / "T1.nii.gz", noise(12, 10, 9))
    write.nifti(tmp_path / "T2.nii.gz", noise(12, 10, 3, seed=1), thick)
    image = read_image(tmp_path)
    expected = resample_from_to(
        Nifti1Image(noise(12, 10, 3, seed=1), thick), ((12, 10, 9), np.eye(4)), 0, "nearest"
    )
    assert_array_equal(image.pixels, np.stack([noise(12, 10, 9), expected.get_fdata()], -1))
    assert image.band_names == ("T1", "T2") and image.mask.all()


def test_plain_files_are_bands_if_listed_and_never_by_a_guess(tmp_path):
    for name, plane in zip(("dapi", "gfp"), noise(2, 9, 11), strict=True):
        tifffile.imwrite(tmp_path / f"{name}.tif", plane)
    expected = np.dstack(noise(2, 9, 11))
    assert_array_equal(read_image(sorted(tmp_path.iterdir())).pixels, expected)
    assert_array_equal(read_image(tmp_path, axes="CYX").pixels, expected)
    with pytest.raises(InputError, match="--axes CYX"):
        read_image(tmp_path)


def test_a_coarse_classification_layer_masks_its_cloud_codes(tmp_path, write):
    image = write.geotiff(tmp_path / "B04.tif", noise(61, 90))
    layer = write.geotiff(tmp_path / "SCL.tif", noise(30, 45) % 12, transform=grid(20))
    expected = ~np.isin(warped(layer, image), (3, 8, 9))
    expected[-1] = False  # The layer stops a row short.
    assert_array_equal(counted(image=image, mask=layer, mask_exclude=(3, 8, 9)), expected)
    with pytest.raises(InputError, match="not on the grid"):
        counted(image=image, truth=layer)


def test_a_mask_of_a_larger_area_is_cut_to_the_image(tmp_path, write):
    image = write.geotiff(tmp_path / "a.tif", noise(20, 30))
    mask = write.geotiff(tmp_path / "m.tif", noise(40, 50) % 2, transform=grid(10, -50, 70))
    assert_array_equal(counted(image=image, mask=mask), noise(40, 50)[7:27, 5:35] % 2)


def test_a_crs_is_the_same_whatever_its_spelling_or_its_heights(tmp_path, write):
    image = write.geotiff(tmp_path / "a.tif", noise(20, 30), crs="EPSG:25833+7837")
    for crs in ("EPSG:25833", "+proj=utm +zone=33 +ellps=GRS80"):
        mask = write.geotiff(tmp_path / "m.tif", noise(20, 30) % 2, crs=crs)
        assert_array_equal(counted(image=image, mask=mask), noise(20, 30) % 2)


def test_a_picture_masks_a_nifti_slice_only_if_it_fits_one_way(tmp_path, write):
    inside = noise(20, 30) % 2 > 0
    image = write.nifti(tmp_path / "a.nii", noise(30, 20))
    for saved in (inside, inside.T):
        Image.fromarray(saved).save(tmp_path / "m.png")
        assert_array_equal(counted(image=image, mask=tmp_path / "m.png"), inside.T)
    Image.fromarray(inside[:, :20]).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="either way round"):
        counted(image=write.nifti(tmp_path / "a.nii", noise(20, 20)), mask=tmp_path / "m.png")


def test_raleighs_six_files_give_the_labels_of_their_stack(shared_data, command):
    files = sorted((shared_data / "jobs/raleigh/bands").iterdir())
    bands = []
    for file in files:
        with rasterio.open(file) as dataset:
            bands.append(dataset.read(1, masked=True).astype("f4").filled(np.nan))
    np.save("stack.npy", np.dstack(bands))
    command("segment stack.npy -o stack --classes 5 --spacing 28.5")
    command(f"segment {files[0].parent} -o folder --classes 5")
    assert_array_equal(
        read_labels("folder/labels.tif").pixels, read_labels("stack/labels.tif").pixels
    )
