import shutil

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import Dataset, dcmread, uid

from entroseg import InputError, read_image
from entroseg.io.formats import dicom_series

VOLUME = np.random.default_rng(0).integers(-500, 900, (5, 12, 16), dtype=np.int16)
SLOPES = [1, 0.5, 2, 1.25, 3]


@pytest.mark.parametrize("colour", ["MONOCHROME2", "MONOCHROME1"])
def test_shuffled_signed_slices_make_one_volume_in_physical_units(tmp_path, write, colour):
    folder = write.series(tmp_path / "ct", VOLUME, SLOPES, PhotometricInterpretation=colour)
    (folder / "notes.txt").write_text("not an image")
    image = read_image(folder)
    assert_array_equal(image.pixels, VOLUME * np.reshape(SLOPES, (5, 1, 1)) - 100)
    assert (image.spacing, image.unit) == ((2.5, 0.5, 0.8), "mm")
    assert ("low values are shown white" in " ".join(image.notes)) == (colour == "MONOCHROME1")
    # Column 3, row 2 of slice 4, from DICOM's left and back to NIfTI's right and front.
    assert_allclose(image.geometry.affine @ (3, 2, 4, 1), (20 - 2.4, 30 - 1, 20, 1))


def test_a_missing_slice_is_refused(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME, heights=[0, 2, 4, 8, 10])
    with pytest.raises(InputError, match=r"from 2 to 4 mm apart.*missing after IM"):
        read_image(folder)


def test_a_truncated_last_slice_is_not_skipped(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME)
    for length in (900, 400, 140):
        (folder / "IM2").write_bytes((folder / "IM2").read_bytes()[:length])
        with pytest.raises(InputError, match=r"IM2.*truncated"):
            read_image(folder)


def test_two_series_in_a_folder_are_told_apart(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME)
    write.dicom(folder / "scout.dcm", VOLUME[0], SeriesInstanceUID="1.2.4")
    assert sorted(map(len, dicom_series(folder))) == [1, 5]
    with pytest.raises(InputError, match=r"2 series.*--subimage"):
        read_image(folder)


def test_slices_that_repeat_their_positions_are_time_points(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME, TemporalPositionIdentifier=1)
    later = write.series(tmp_path / "later", VOLUME + 7, TemporalPositionIdentifier=2)
    for path in later.iterdir():
        shutil.move(path, folder / f"A{path.name}")
    assert_array_equal(read_image(folder, frame=2).pixels, VOLUME + 7)


def test_enhanced_frames_carry_their_own_position_and_slope(tmp_path, write):
    def item(**tags):
        dataset = Dataset()
        dataset.update(tags)
        return [dataset]

    per_frame = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[0, 0, -3 * at]),
            PixelValueTransformationSequence=item(RescaleSlope=slope, RescaleIntercept=0),
        )[0]
        for at, slope in enumerate(SLOPES)
    ]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.8]),
    )
    tags = {"PerFrameFunctionalGroupsSequence": per_frame, "SharedFunctionalGroupsSequence": shared}
    image = read_image(write.dicom(tmp_path / "a.dcm", VOLUME, **tags))
    assert_array_equal(image.pixels, (VOLUME * np.reshape(SLOPES, (5, 1, 1)))[::-1])
    assert image.spacing == (3, 0.5, 0.8)


def test_a_film_is_read_one_frame_at_a_time(tmp_path, write):
    path = write.dicom(tmp_path / "a.dcm", VOLUME, Modality="XA", FrameTime=33)
    assert_array_equal(read_image(path, frame=4).pixels, VOLUME[3])
    assert_array_equal(read_image(path, axes="ZYX").pixels, VOLUME)


def test_padding_is_masked(tmp_path, write):
    pixels = VOLUME[0].copy()
    pixels[:3] = -2000
    tags = {"PixelPaddingValue": -2000, "RescaleSlope": 1, "RescaleIntercept": -1024}
    assert_array_equal(
        read_image(write.dicom(tmp_path / "a.dcm", pixels, **tags)).mask, pixels > -999
    )


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode),
    ],
)
def test_compressed_signed_pixels(tmp_path, write, syntax, encode):
    path = write.dicom(tmp_path / "a.dcm", VOLUME, syntax, [encode(f) for f in VOLUME.view("u2")])
    assert_array_equal(read_image(path).pixels, VOLUME)


def test_compressed_colour(tmp_path, write):
    pixels = np.moveaxis(VOLUME[:3], 0, 2).astype(np.uint8, order="C")
    frames = [
        imagecodecs.jpeg8_encode(pixels, lossless=True, colorspace="RGB", outcolorspace="RGB")
    ]
    path = write.dicom(
        tmp_path / "a.dcm", pixels, uid.JPEGLosslessSV1, frames, PhotometricInterpretation="RGB"
    )
    assert_array_equal(read_image(path).pixels, pixels)


def test_radiographs_of_one_series_stand_alone(tmp_path, write):
    for view in (0, 1):
        write.dicom(tmp_path / f"{view}.dcm", VOLUME[view], Modality="CR")
    assert dicom_series(tmp_path) == [[tmp_path / "0.dcm"], [tmp_path / "1.dcm"]]


def mix(folder, other):
    """Move a second stack in, under names that fall now before and now after the first's."""
    for at, path in enumerate(sorted(other.iterdir())):
        shutil.move(path, folder / f"{'AZ'[at % 2]}{path.name}")
    return folder


@pytest.mark.parametrize(
    ("keyword", "first", "second"),
    [
        ("EchoTime", 9, 80),
        ("DiffusionBValue", 0.0, 1000.0),
        ("ImageType", ["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"]),
    ],
)
def test_contrasts_in_one_series_are_frames_and_never_mix(tmp_path, write, keyword, first, second):
    one = write.series(tmp_path / "one", VOLUME, **{keyword: first})
    other = write.series(tmp_path / "other", VOLUME + 7, **{keyword: second})
    mix(one, other)
    assert_array_equal(read_image(one, axes="CZYX").pixels, np.stack([VOLUME, VOLUME + 7], -1))
    for name in ("AIM0", "IM1", "IM2", "IM3", "IM4"):
        (one / name).unlink()
    with pytest.raises(InputError, match=f"another {keyword}"):
        read_image(one)


def test_repeats_that_nothing_tells_apart_are_refused_but_a_copy_is_not(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME)
    shutil.copy(folder / "IM2", folder / "IM2 copy")
    assert_array_equal(read_image(folder).pixels, VOLUME)
    with pytest.raises(InputError, match="nothing says which volume"):
        read_image(mix(folder, write.series(tmp_path / "again", VOLUME + 7)))


@pytest.mark.parametrize("heights", [[0, 0.6, 1.2, 1.9, 2.5], [0, 4e-4, 8e-4, 12e-4, 16e-4]])
def test_rounded_and_tiny_gaps_are_even(tmp_path, write, heights):
    folder = write.series(tmp_path / "ct", VOLUME, heights=heights, PixelSpacing=[heights[1]] * 2)
    assert read_image(folder).spacing[0] == pytest.approx(heights[-1] / 4)


def test_slices_with_other_pixels_are_no_volume(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME)
    shutil.copy(write.series(tmp_path / "zoom", VOLUME, PixelSpacing=[1, 1]) / "IM3", folder)
    with pytest.raises(InputError, match="IM3 has pixels of 1 mm"):
        read_image(folder)


def test_a_localiser_and_a_spectrum_stay_out_of_the_volume(tmp_path, write):
    folder = write.series(tmp_path / "ct", VOLUME, SeriesDescription="chest")
    write.dicom(folder / "scout", VOLUME[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    spectrum = dcmread(write.dicom(folder / "spectrum", VOLUME[0], SpectroscopyData=bytes(8)))
    spectrum.SOPClassUID = uid.MRSpectroscopyStorage
    del spectrum.PixelData
    spectrum.save_as(folder / "spectrum")
    assert_array_equal(read_image(folder, subimage="chest").pixels, VOLUME)


def test_spect_is_placed_by_its_detector_and_its_signed_step(tmp_path, write):
    detector = Dataset()
    detector.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    detector.ImagePositionPatient = [-5, -6, 70]
    tags = {"Modality": "NM", "PixelSpacing": [3, 3], "SpacingBetweenSlices": -3}
    tags |= {"DetectorInformationSequence": [detector]}
    path = write.dicom(tmp_path / "a", VOLUME, ImageType=["DERIVED", "A", "RECON TOMO"], **tags)
    assert_allclose(read_image(path).geometry.affine @ (0, 0, 2, 1), (5, 6, 64, 1))
    with pytest.raises(InputError, match="5 frames"):  # Projections are no slices.
        read_image(write.dicom(path, VOLUME, ImageType=["DERIVED", "A", "TOMO"], **tags))
