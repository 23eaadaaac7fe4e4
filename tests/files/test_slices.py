"""A folder of slices as a volume; pages, scenes and frames as images of their own."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from entroseg import InputError, read_image
from entroseg.io.formats import files_of
from entroseg.io.parts import parts_of
from entroseg.io.read import open_image, read_labels
from entroseg.io.windows import Scratch
from entroseg.source import whole
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs

VOLUME = np.random.default_rng(0).integers(0, 250, (12, 20, 30), dtype=np.uint8)


def save_slices(folder, volume=VOLUME, name="s{}.png", numbers=range(99)):
    folder.mkdir(exist_ok=True)
    for number, plane in zip(numbers, volume, strict=False):
        Image.fromarray(plane).save(folder / name.format(number))
    return folder


def save_pages(path, pages, **options):
    first, *others = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def each_part(path, **options):
    parts = parts_of(path, **options)
    return {part.suffix: read_image(path, **options | part.choice).pixels for part in parts}


def counted(**inputs):
    source = open_inputs(Inputs(**inputs), Scratch()).source
    return source.read(whole(source.shape))[1]


@pytest.mark.parametrize("name", ["s{}.png", "Core2_rec{:04}.TIF", "{}.bmp"])
def test_slices_stack_in_natural_order_without_their_preview(tmp_path, cramped, name):
    folder = save_slices(tmp_path / "ct", name=name)
    Image.fromarray(VOLUME[0, :5]).save(folder / "preview.png")
    (folder / "scan.log").write_text("not an image")
    image = open_image(folder)
    assert_array_equal(
        image.read((slice(3, 11), slice(2, 9), slice(4, 30)))[0][0], VOLUME[3:11, 2:9, 4:]
    )
    assert "preview.png" in " ".join(image.notes)
    listed = sorted(set(folder.iterdir()) - {folder / "preview.png", folder / "scan.log"})
    assert_array_equal(read_image(listed, axes="ZYX").pixels, VOLUME)
    with pytest.raises(InputError, match="slices or bands"):
        read_image(listed)


def test_colour_slices_keep_their_bands_and_their_transparency(tmp_path):
    volume = np.stack([VOLUME, VOLUME[::-1], VOLUME // 2, (VOLUME > 9) * np.uint8(255)], -1)
    image = read_image(save_slices(tmp_path, volume))
    assert_array_equal(image.pixels, volume[..., :3])
    assert_array_equal(image.mask, VOLUME > 9)


@pytest.mark.parametrize("odd", [0, 5])
def test_a_grey_slice_may_have_a_palette(tmp_path, odd):
    Image.fromarray(VOLUME[odd]).convert("P").save(save_slices(tmp_path) / f"s{odd}.png")
    assert_array_equal(read_image(tmp_path).pixels, VOLUME)


def test_georeferenced_slices_and_their_labels_keep_their_place(command, write):
    Path("maps").mkdir()
    for at, plane in enumerate(VOLUME[:3]):
        write.geotiff(f"maps/{at}.tif", plane // 9 + 99 * (np.arange(30) > 9))
    command("segment maps -o out --axes ZYX --classes 2")
    assert read_image("out/labels.tif").geometry.transform == write.utm["transform"]
    command("entropy maps out/labels.tif --axes ZYX")


def test_stage_positions_are_not_taken_for_slices(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, metadata={"axes": "RYX"})
    with pytest.raises(InputError, match="TYX for separate images"):
        read_image(tmp_path / "a.tif")


def test_folders_that_are_no_volume(tmp_path):
    gap = save_slices(tmp_path / "gap", numbers=[0, 1, 2, 4, 5])
    save_slices(channels := tmp_path / "channels", name="z{}_c1.png")
    save_slices(channels, name="z{}_c2.png")
    for name, odd in (("size", VOLUME[0, 1:]), ("depth", VOLUME[0].astype("u2"))):
        Image.fromarray(odd).save(save_slices(tmp_path / name) / "s7.png")
    (save_slices(tmp_path / "cut") / "s11.png").write_bytes(b"")
    causes = {
        gap: r"missing between s2\.png and s4\.png",
        save_slices(tmp_path / "bands", name="site1_B{}.png"): "count 'b'.*--axes CYX",
        channels: "do not count along one axis",
        tmp_path / "size": r"s7\.png has 19 x 30",
        tmp_path / "depth": r"s7\.png has .*uint16",
        tmp_path / "cut": r"s11\.png: the file is empty",
    }
    for folder, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_image(folder)
    assert len(read_image(save_slices(tmp_path / "thinned", numbers=range(0, 50, 10))).pixels) == 5


def test_slices_give_the_result_of_their_stack(command, stripes):
    volume = np.stack([np.roll(stripes[0], shift, axis=0) for shift in range(5)])
    save_slices(Path("ct"), volume)
    tifffile.imwrite("stack.tif", volume)
    Image.fromarray(np.tri(64, k=40, dtype=bool)).save("core.png")
    for image in ("ct", "stack.tif"):
        command(f"segment {image} -o {image}.out --classes 3 --mask core.png --spacing 2 --unit um")
    labels = read_labels("ct.out/labels.tif").pixels
    assert_array_equal(labels, read_labels("stack.tif.out/labels.tif").pixels)
    assert_array_equal(labels > 0, [np.tri(64, k=40)] * 5)
    assert_array_equal(
        pd.read_csv("ct.out/classes.csv")["volume_um3"], 8 * np.bincount(labels.ravel())[1:]
    )


def test_a_volumes_mask_may_be_a_plane_slices_pages_or_frames(tmp_path, write):
    inside, folder = VOLUME > 99, save_slices(tmp_path / "ct")
    tifffile.imwrite(
        tmp_path / "frames.tif", 1 * inside.view("u1"), imagej=True, metadata={"axes": "TYX"}
    )
    masks = [
        save_slices(tmp_path / "m", inside),
        save_pages(tmp_path / "pages.tif", inside, dpi=(300, 300)),
    ]
    for mask in (
        *masks,
        tmp_path / "frames.tif",
        write.nifti(tmp_path / "m.nii", inside.T.view("u1")),
    ):
        assert_array_equal(counted(image=folder, mask=mask), inside)
        assert_array_equal(counted(image=folder, mask=mask, frame=4), inside[3])
    scan = write.nifti(tmp_path / "a.nii", VOLUME.T)
    assert_array_equal(counted(image=scan, mask=tmp_path / "m/s2.png").T, [inside[2]] * 12)


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        (VOLUME[:3], {"dpi": (300, 300)}),
        (VOLUME[:3] > 99, {"compression": "group4"}),
        ([VOLUME[0], VOLUME[1].T, VOLUME[2]], {}),
        ([VOLUME[0], VOLUME[1, :10, :15], VOLUME[2]], {"dpi": (200, 200)}),
        ([VOLUME[0], np.dstack(VOLUME[:3]), VOLUME[2]], {"compression": "tiff_lzw"}),
    ],
)
def test_the_pages_of_a_scan_are_separate_images(tmp_path, pages, options):
    path = save_pages(tmp_path / "scan.tif", pages, **options)
    parts = each_part(path)
    assert list(parts) == ["-page1", "-page2", "-page3"]
    for read, page in zip(parts.values(), pages, strict=True):
        assert_array_equal(read, page)
    assert_array_equal(read_image(path, frame=2).pixels, pages[1])
    with pytest.raises(InputError, match=r"3 pages.*--subimage"):
        read_image(path)


def test_pages_of_no_known_kind_are_stacked_only_when_asked(tmp_path):
    path = save_pages(tmp_path / "a.tif", VOLUME)
    with pytest.raises(InputError, match=r"--axes ZYX .* TYX"):
        read_image(path)
    assert_array_equal(read_image(path, axes="ZYX").pixels, VOLUME)
    assert_array_equal(read_image(path, spacing=(2, 1, 1)).pixels, VOLUME)
    assert_array_equal(list(each_part(path, axes="TYX").values()), VOLUME)


def test_each_page_takes_the_same_page_of_its_mask(tmp_path):
    scan = save_pages(tmp_path / "a.tif", VOLUME, dpi=(300, 300))
    for options in ({}, {"dpi": (300, 300)}):
        mask = save_pages(tmp_path / "m.tif", VOLUME > 99, **options)
        assert_array_equal(counted(image=scan, mask=mask, subimage=5), VOLUME[4] > 99)
    with pytest.raises(InputError, match="holds 3 frames, and the image has 12"):
        counted(image=scan, mask=save_pages(tmp_path / "m.tif", VOLUME[:3]), subimage=2)


def test_each_scene_and_frame_of_an_ome_tiff_has_its_own_metadata(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for name, axes, size in (("A1", "TYX", 0.5), ("B2", "CYX", 0.25)):
            metadata = {"Name": name, "axes": axes, "PhysicalSizeX": size, "PhysicalSizeY": size}
            metadata |= {"Channel": {"Name": ["DAPI", "GFP"]}} if "C" in axes else {}
            file.write(VOLUME[:2], metadata=metadata)
    parts = each_part(path)
    assert list(parts) == ["-A1-frame1", "-A1-frame2", "-B2"]
    assert_array_equal(parts["-A1-frame2"], VOLUME[1])
    image = read_image(path, subimage="b2", bands=("gfp",))
    assert_array_equal(image.pixels, VOLUME[1])
    assert image.spacing == (0.25, 0.25)


def test_an_ome_data_set_is_read_from_all_its_files(tmp_path):
    ids = [uuid.UUID(int=at).urn for at in range(3)]
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="z{z}.ome.tif">{id}</UUID>'
        "</TiffData>"
        for z, id in enumerate(ids)
    )
    for z, id in enumerate(ids):
        text = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="{id}"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" '
            'Type="uint8" SizeX="30" SizeY="20" SizeZ="3" SizeC="1" SizeT="1">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", VOLUME[z], description=text, metadata=None)
    for path in (tmp_path / "z1.ome.tif", tmp_path):
        assert_array_equal(read_image(path).pixels, VOLUME[:3])
        assert sorted(files_of(path)) == sorted(tmp_path.iterdir())
    (tmp_path / "z2.ome.tif").unlink()
    with pytest.raises(InputError, match="none of the files beside it"):
        read_image(tmp_path / "z1.ome.tif")


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.webp"])
def test_each_frame_of_an_animation_is_an_image(tmp_path, name):
    path = save_pages(tmp_path / name, VOLUME[:3], lossless=True)
    assert_array_equal(list(each_part(path).values()), VOLUME[:3])


def test_a_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(VOLUME[0, ::5, ::5], subfiletype=1, metadata=None)
        file.write(VOLUME[0], metadata=None)
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, VOLUME[0])


def test_the_sandstones_slices_give_one_volume_and_its_porosity(shared_data, command):
    folder = shared_data / "jobs/sandstone_slices"
    command(f"segment {folder} -o out --classes 4 --spacing 2 --unit um")
    labels = tifffile.imread("out/labels.tif")
    pores = pd.read_csv("out/classes.csv").iloc[0]
    assert labels.shape == (9, 384, 384) and pores["volume_um3"] == 8 * (labels == 1).sum()
    volume = tifffile.imread(sorted(folder.iterdir()))
    assert_allclose(pores["mean"], volume[labels == 1].mean())
