import zlib

import imagecodecs
import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from entroseg import InputError, read_image
from entroseg.io.read import open_image, read_labels


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


def assert_windows_equal(image, bands):
    rng = np.random.default_rng(0)
    for _ in range(12):
        ends = [sorted(rng.choice(n + 1, 2, replace=False).tolist()) for n in image.shape]
        window = tuple(slice(*pair) for pair in ends)
        pixels, _ = image.read(window)
        assert_array_equal(pixels, bands[(slice(None), *window)])
        assert pixels.dtype.isnative and pixels.flags.c_contiguous and pixels.flags.writeable


def test_every_lossless_encoding_gives_the_same_pixels(encoded):
    path, pixels = encoded
    image = read_image(path)
    assert_array_equal(image.pixels, pixels, strict=True)
    assert image.mask.all() and image.channel_axis is None


def test_windows_equal_slices_of_the_whole(encoded, cramped):
    path, pixels = encoded
    assert_windows_equal(open_image(path), pixels[None])


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("ZCYX", {"imagej": True}),
        ("ZCYX", {"imagej": True, "truncate": True}),
        ("CZYX", {"ome": True, "compression": "zlib", "tile": (16, 16)}),
        ("ZYXS", {"photometric": "rgb", "compression": "lzw", "rowsperstrip": 3}),
        ("ZSYX", {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}),
        ("ZYXS", {"photometric": "rgb", "volumetric": True, "tile": (2, 16, 16)}),
    ],
)
def test_stacks_with_bands_in_any_order(tmp_path, cramped, axes, options):
    bands = noise(3, 5, 20, 37)
    stored = bands.transpose(["CZYX".index(axis) for axis in axes.replace("S", "C")])
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata={"axes": axes}, **options)
    assert_windows_equal(open_image(tmp_path / "a.tif"), bands)
    assert_windows_equal(open_image(tmp_path / "a.tif", bands=(3, 1)), bands[[2, 0]])


def test_a_stack_written_page_by_page_is_a_volume(tmp_path):
    volume = noise(6, 20, 30)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for page in volume:
            file.write(page)
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, volume)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_nifti_is_rescaled_and_keeps_nibabels_axes(tmp_path, cramped, name):
    saved = nibabel.Nifti1Image(noise(9, 12, 7, 3, dtype=float) / 7, np.diag([-1, 2, 3.5, 1]))
    saved.set_data_dtype(np.int16)
    nibabel.save(saved, tmp_path / name)
    image = read_image(tmp_path / name, frame=2)
    assert_allclose(image.pixels, nibabel.load(tmp_path / name).get_fdata()[..., 1], rtol=1e-6)
    assert (image.spacing, image.unit) == ((1, 2, 3.5), "mm")
    with pytest.raises(InputError, match=r"3 frames.*--frame.*--axes XYZC"):
        open_image(tmp_path / name)
    assert read_image(tmp_path / name, axes="XYZC").pixels.shape == (9, 12, 7, 3)


def test_a_stack_and_a_colour_image_are_told_apart_and_the_reading_is_stated(tmp_path):
    np.save(tmp_path / "stack.npy", noise(3, 32, 32))
    np.save(tmp_path / "colour.npy", noise(32, 32, 3))
    stack, colour = read_image(tmp_path / "stack.npy"), read_image(tmp_path / "colour.npy")
    assert (
        stack.channel_axis is None and "3 slices" in stack.notes[0] and "--axes" in stack.notes[0]
    )
    assert colour.channel_axis == -1 and "3 bands" in colour.notes[0]
    assert read_image(tmp_path / "stack.npy", axes="cyx").pixels.shape == (32, 32, 3)
    assert read_image(tmp_path / "colour.npy", axes="YXZ").channel_axis is None
    for axes, shape in (("ZYX", (3, 32, 32)), ("CYX", (32, 32, 3))):
        tifffile.imwrite(tmp_path / "a.tif", noise(3, 32, 32), imagej=True, metadata={"axes": axes})
        assert read_image(tmp_path / "a.tif").pixels.shape == shape


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "YX"}, "do not fit"),
        ({"axes": "YYX"}, "do not fit"),
        ({"bands": (0,)}, "no band 0"),
        ({"bands": (4,)}, "numbered 1 to 3"),
        ({"frame": 2}, "no frame 2"),
        ({"spacing": (1, 2, 3)}, "2 positive numbers"),
    ],
)
def test_choices_that_the_file_cannot_meet(tmp_path, options, message):
    np.save(tmp_path / "a.npy", noise(32, 32, 3))
    with pytest.raises(InputError, match=f"a.npy: .*{message}"):
        read_image(tmp_path / "a.npy", **options)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_pictures_are_turned_upright_as_pillow_turns_them(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(12, 20, 3)).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as picture:
        assert_array_equal(read_image(tmp_path / name).pixels, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif"])
def test_a_palette_gives_colours_for_an_image_and_indices_for_labels(tmp_path, name):
    indices, colours = noise(9, 11) % 5, noise(5, 3)
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    picture.save(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name).pixels, colours[indices])
    assert_array_equal(read_labels(tmp_path / name).pixels, indices)


def test_sixteen_bit_colour_keeps_its_depth_and_alpha_masks(tmp_path):
    pixels = noise(9, 11, 4, dtype=np.uint16) * 251
    pixels[:2, :, 3] = 0
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    image = read_image(tmp_path / "a.png")
    assert_array_equal(image.pixels, pixels[..., :3], strict=True)
    assert_array_equal(image.mask, pixels[..., 3] > 0)
    assert read_image(tmp_path / "a.png", bands=(1, 2, 3, 4)).mask.all()


def test_grey_saved_as_rgb_is_one_band_unless_one_pixel_has_colour(tmp_path):
    pixels = np.dstack([noise(1100, 20)] * 3)
    Image.fromarray(pixels).save(tmp_path / "a.bmp")
    assert_array_equal(read_image(tmp_path / "a.bmp").pixels, pixels[..., 0])
    pixels[-1, -1, 2] += 1
    Image.fromarray(pixels).save(tmp_path / "a.bmp")
    assert_array_equal(read_image(tmp_path / "a.bmp").pixels, pixels)


def test_min_is_white_is_inverted_but_imagejs_look_up_tables_are_not_applied(tmp_path, write):
    pixels = noise(9, 11)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="miniswhite")
    write.geotiff(tmp_path / "geo.tif", pixels, photometric="MINISWHITE")
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, 255 - pixels)
    assert_array_equal(read_image(tmp_path / "geo.tif").pixels, 255 - pixels)
    fire = noise(3, 256, dtype=np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, colormap=fire)
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, pixels)


def test_nodata_is_found_before_rescaling_and_in_any_band(tmp_path, write):
    pixels = noise(2, 9, 11, dtype=np.int16)
    pixels[1, 0, :4] = -9999

    def rescale(dataset):
        dataset.scales, dataset.offsets = (0.5, 2), (1, -3)

    path = write.geotiff(tmp_path / "a.tif", pixels, nodata=-9999, edit=rescale)
    image = read_image(path)
    assert_array_equal(image.mask, pixels[1] != -9999)
    assert_array_equal(image.pixels, np.dstack([pixels[0] * 0.5 + 1, pixels[1] * 2.0 - 3]))
    assert (image.spacing, image.unit) == ((10, 10), "m")
    assert read_image(path, bands=(1,)).mask.all()


@pytest.mark.parametrize("inside", [True, False])
def test_a_mask_band_is_honoured(tmp_path, write, cramped, inside):
    mask = noise(30, 40) > 99
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside):
        path = write.geotiff(
            tmp_path / "a.tif", noise(2, 30, 40), edit=lambda d: d.write_mask(mask)
        )
    image = read_image(path)
    assert_array_equal(image.mask, mask)
    assert_array_equal(image.pixels, np.moveaxis(noise(2, 30, 40), 0, 2))


def test_nan_infinity_and_the_users_nodata_are_masked(tmp_path):
    np.save(tmp_path / "a.npy", [[1, np.nan, 0.1], [np.inf, 0, 2]])
    assert read_image(tmp_path / "a.npy", nodata=0.1).mask.tolist() == [[1, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize("dtype", ["complex64", "complex_int16"])
def test_complex_pixels_become_intensity(tmp_path, write, dtype):
    path = write.geotiff(tmp_path / "a.tif", np.full((4, 5), 300 + 400j, np.complex64), dtype=dtype)
    assert (read_image(path).pixels == 250_000).all()


def test_spacing_of_ome_and_imagej(tmp_path):
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeZ": 1500}
    ome = {"axes": "ZYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(5, 9, 11), metadata=ome)
    imagej = {"axes": "ZYX", "spacing": 1.5, "unit": "micron"}
    tifffile.imwrite(
        tmp_path / "a.tif", noise(5, 9, 11), imagej=True, metadata=imagej, resolution=(5, 1 / 0.3)
    )
    for name in ("a.ome.tif", "a.tif"):
        image = read_image(tmp_path / name)
        assert image.spacing == pytest.approx((1.5, 0.3, 0.2)) and image.unit == "um"


def test_a_world_file_places_a_picture(tmp_path):
    Image.fromarray(noise(9, 11)).save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    image = read_image(tmp_path / "a.png")
    assert image.geometry.transform == rasterio.Affine(2, 0, 100, 0, -2, 200)
    assert_array_equal(image.pixels, noise(9, 11))


def test_content_decides_the_format_whatever_the_name(tmp_path):
    Image.fromarray(noise(9, 11)).save(tmp_path / "zip:é {x}.TIF", "PNG")
    assert_array_equal(read_image(tmp_path / "zip:é {x}.TIF").pixels, noise(9, 11))


@pytest.mark.parametrize("name", ["geo.tif", "plain.tif"])
def test_a_fourth_band_is_alpha_only_if_it_looks_it(tmp_path, write, name):
    def read(bands):
        if name == "geo.tif":
            return read_image(write.geotiff(tmp_path / name, bands))
        tifffile.imwrite(tmp_path / name, np.moveaxis(bands, 0, 2), photometric="rgb")
        return read_image(tmp_path / name)

    bands = noise(4, 30, 40)
    assert_array_equal(read(bands).pixels, np.moveaxis(bands, 0, 2))
    bands[3, 5:], bands[3, :2] = 255, 0
    assert read(bands).pixels.shape == (30, 40, 3)
    assert_array_equal(read(bands).mask, bands[3] > 0)


def test_the_users_nodata_adds_to_the_files(tmp_path, write):
    pixels = np.array([[np.finfo("f4").min, 0, 1]], "f4")
    tag = (42113, "s", 0, "-3.40282e+38", True)  # As ArcGIS rounds it.
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[tag])
    assert read_image(tmp_path / "a.tif", nodata=0).mask.tolist() == [[0, 0, 1]]
    (tmp_path / "a.tfw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert read_image(tmp_path / "a.tif", nodata=0).mask.tolist() == [[0, 0, 1]]


def test_imagejs_signed_values(tmp_path):
    line = {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 5), 31768, "u2"), imagej=True, metadata=line)
    assert (read_image(tmp_path / "a.tif").pixels == -1000).all()


def test_ycbcr_becomes_rgb(tmp_path):
    Image.fromarray(noise(12, 20, 3)).convert("YCbCr").save(tmp_path / "a.tif")
    assert_allclose(read_image(tmp_path / "a.tif").pixels, noise(12, 20, 3), atol=4)


@pytest.mark.parametrize("on_map", [False, True])
def test_a_palette_never_cuts_sixteen_bits(tmp_path, write, on_map):
    pixels, ramp = noise(9, 11, dtype=np.uint16) * 7, np.arange(65536, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="palette", colormap=[ramp] * 3)
    if on_map:
        (tmp_path / "a.TFW").write_text("2\n0\n0\n-2\n101\n199\n")
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, pixels, strict=True)


def test_the_fourth_band_is_judged_where_the_scene_has_pixels(tmp_path, write):
    bands = noise(4, 700, 300)
    bands[:, 40:] = 0
    image = read_image(write.geotiff(tmp_path / "a.tif", bands, nodata=0))
    assert_array_equal(image.pixels, np.dstack(bands))


def test_an_opaque_alpha_band_is_not_taken_for_nodata(tmp_path, write):
    bands = noise(4, 9, 11)
    bands[3] = 255
    assert read_image(write.geotiff(tmp_path / "a.tif", bands, nodata=255)).mask.all()


@pytest.mark.parametrize("spelling", ["\\u00C5", "angstrom"])
def test_imagejs_escaped_units(tmp_path, spelling):
    options = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": spelling}}
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 11), **options)
    assert read_image(tmp_path / "a.tif").unit == "Å"


@pytest.mark.parametrize("mode", ["L", "P"])
def test_a_pngs_metadata_may_be_long_late_or_damaged(tmp_path, mode):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(noise(9, 11)).convert(mode).save(path := tmp_path / "a.png")
    plain = path.read_bytes()
    long = chunk(b"iCCP", b"profile\0\0" + zlib.compress(bytes(3 << 20)))
    damaged = chunk(b"tEXt", b"Title\0a").replace(b"Title", b"title")
    late = chunk(b"eXIf", exif.tobytes()[6:])
    path.write_bytes(plain[:33] + long + damaged + plain[33:-12] + late + plain[-12:])
    assert_array_equal(read_image(path).pixels, noise(9, 11)[::-1, ::-1])


def test_a_nifti_pair_opens_by_either_file(tmp_path):
    nibabel.save(nibabel.Nifti1Pair(noise(9, 12, 7), np.eye(4)), tmp_path / "a.img")
    for name in ("a.img", "a.hdr"):
        assert_array_equal(read_image(tmp_path / name).pixels, noise(9, 12, 7))
