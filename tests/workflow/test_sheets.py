import datetime
import logging
import shutil
from dataclasses import replace

import openpyxl
import pytest
from click.testing import CliRunner

from entroseg.cli import main
from entroseg.errors import InputError
from entroseg.pipeline.config import load_config
from entroseg.pipeline.home import HOME
from entroseg.pipeline.samples import gather_samples

CLEAN = "name,image,classes,beta\nZoë,a.png,3,0.5\n001,sub/b.png,,\nNA,c.png,auto,2\n"


def samples_of(*paths, **config):
    return gather_samples(load_config({"samples": list(paths), **config}))


def read(folder, text):
    (folder / "sheet.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return samples_of(folder / "sheet.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("sub/", "sub\\").replace(",3,", ",3.0,").replace("auto", "Auto"),
        CLEAN.replace("name,image,classes,beta", "Name,IMAGE,Classes,Beta"),
        "Scans of March; second image set,,\n\n" + CLEAN,
        CLEAN.replace(",,", ",NA,NA"),
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, text):
    found = [
        (sample.name, sample.inputs.image, sample.settings.classes, sample.settings.beta)
        for sample in read(tmp_path, text).values()
    ]
    assert found == [
        ("Zoë", tmp_path / "a.png", 3, 0.5),
        ("001", tmp_path / "sub/b.png", "auto", None),
        ("NA", tmp_path / "c.png", "auto", 2.0),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file\na.png", "no row has a column named `image`"),
        ("image\n", "no images"),
        ("image,betta\na.png,1", "Did you mean `beta`"),
        ("image,mask file\na.png,m.png", "Did you mean `mask`"),
        ("image,Seed,seed\na.png,1,2", "there twice"),
        ("image,name\na.png,x\n\nb.png,x", "line 2 and .*line 4"),
        ("image\na.png\na.png", "its own `name`"),
        ("image,name\n,x", "line 2: `image` is empty"),
        ("image,beta\na.png,0,5", "line 2: '5' stands under no heading"),
        ("image;beta\na.png;1,000", "write 1000 or 1.000"),
        ("image;spacing\na.png;1,5", "part the axes with spaces"),
        ("image,classes\na.png,many", "line 2: `classes` must be .* or auto, not 'many'"),
        ("image,classes\na.png,0", "line 2: `classes` must be a whole number"),
        ('image,name\na.png,"x\nb.png,y\n', "line 2.*quote"),
    ],
)
def test_a_bad_sheet_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"sheet.csv.*{message}"):
        read(tmp_path, text)


def test_lists_and_truth_values_in_cells(tmp_path):
    text = "image;bands;spacing;uncertainty;studies\na.tif;4,3,2;2 0,5 0,5;TRUE;Filters\n"
    (sample,) = read(tmp_path, text).values()
    assert (sample.inputs.bands, sample.inputs.spacing) == ((4, 3, 2), (2, 0.5, 0.5))
    assert (sample.extras.uncertainty, sample.extras.studies) == (True, ("filters",))


def test_other_columns_are_kept_as_notes(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "entroseg"):
        (sample,) = read(tmp_path, "image,Patient,age\na.png,007,41\n").values()
    assert sample.notes == {"Patient": "007", "age": "41"}
    assert "Patient, age" in caplog.text


def test_files_with_one_stem_get_their_own_names_and_folders(project):
    for name in ("a.png", "a.tif", "A.bmp", "x/b.png", "y/b.png", "c.d.png", ".hidden.png"):
        project.image(name)
    samples = samples_of(project.images, project.images / "a.png")
    names = {sample.name for sample in samples.values()}
    assert names == {"a.png", "a.tif", "A", "x/b.png", "y/b.png", "c.d"}
    assert len({id.casefold() for id in samples}) == 6


def test_ids_are_safe_whatever_the_name(tmp_path):
    names = ["../up", "{x}", "a=b", ".", "-rf", "x" * 300, "Case", "case", "名前"]
    samples = read(tmp_path, "image,name\n" + "".join(f"a.png,{name}\n" for name in names))
    assert [sample.name for sample in samples.values()] == names
    assert len({id.casefold() for id in samples}) == len(names)
    for id in samples:
        assert id.isascii() and id[0].isalnum() and len(id) < 100
        assert not set(id) & set("/{}=, ")


def test_release_0_1s_sheet_opens():
    stored = HOME / "tests/stored/0.1"
    samples = samples_of(stored / "samples.csv")
    assert list(samples) == ["coast", "brain", "page"]
    assert samples["coast"].inputs.bands == (4, 3, 2)
    assert samples["brain"].inputs.mask == stored / "scans/brain-mask.nii.gz"
    assert samples["page"].settings.shading == "on"


def test_a_result_among_the_images_hides_only_its_own_files(project, first_run):
    shutil.copytree(first_run.out / "samples/a", project.images / "one")
    shutil.copytree(first_run.out, project.images / "batch")
    for name in ("one/a.png", "one/deeper/b.png", "batch/c.png"):
        project.image(name)
    assert sorted(samples_of(project.images)) == ["a", "b", "c"]
    assert sorted(samples_of(project.images / "one")) == ["a", "b"]


def test_a_link_to_nothing_is_a_sample_so_that_it_is_reported(project):
    project.image("a.png")
    for name in ("b.png", "unmounted", "notes.txt", ".lock"):
        (project.images / name).symlink_to("gone")
    assert sorted(samples_of(project.images)) == ["a", "b", "unmounted"]


def test_utf8_is_never_taken_for_windows_1252(tmp_path):
    (sample,) = read(tmp_path, "name,image,site\n掉蔽回哆,a.png,Köln\n").values()
    assert (sample.name, sample.notes) == ("掉蔽回哆", {"site": "Köln"})


def workbook(path, rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(path)
    return path


def test_a_workbook_reads_as_its_csv_does(tmp_path):
    def dress(book):
        book.active.merge_cells("F4:F6")
        book.active["B6"].number_format = "000"
        book.active["Z9999"].number_format = "0.0"
        book.create_sheet("About", 0).append(["Scans of March"])
        book.copy_worksheet(book.worksheets[1]).sheet_state = "hidden"

    rows = [
        ["", "Scans of March"],
        [],
        [None, "Name", "image", "classes", "beta", "mask", "memberships", "taken"],
        [None, "Zoë", "a.png ", 3.0, 0.5, "m.png", True, datetime.date(2024, 3, 1)],
        [],
        [None, 7, "b.png", "auto", "#N/A", None, False],
    ]
    text = (
        "name,image,classes,beta,mask,memberships,taken\n"
        "Zoë,a.png,3,0.5,m.png,true,2024-03-01\n007,b.png,auto,,m.png,false,\n"
    )
    found, expected = samples_of(workbook(tmp_path / "a.XLSX", rows, dress)), read(tmp_path, text)
    assert [replace(sample, origin="") for sample in found.values()] == [
        replace(sample, origin="") for sample in expected.values()
    ]


@pytest.mark.parametrize(
    ("cell", "edit", "message"),
    [
        ('=A2&".mask"', lambda book: None, "line 2: B2 is a formula with no saved result"),
        ("m.png", lambda book: book.copy_worksheet(book.active), "each have a column `image`"),
    ],
)
def test_a_workbook_that_leaves_a_doubt_is_refused(tmp_path, cell, edit, message):
    with pytest.raises(InputError, match=message):
        samples_of(workbook(tmp_path / "a.xlsx", [["image", "mask"], ["a.png", cell]], edit))


def test_a_cell_names_band_files_as_a_list_or_a_pattern(tmp_path):
    files = [tmp_path / f"ETM+_may_B{number}.tif" for number in (2, 4, 10)]
    for file in files:
        file.touch()
    text = f'image,bands,scene\n*_B*.tif,B4 B2,LE07\n{files[1].name} + june.tif,"red, near ir",\n'
    first, second = read(tmp_path, text).values()
    assert (first.name, first.inputs.image) == ("ETM+_may", tuple(files))
    assert (first.inputs.bands, first.notes) == (("B4", "B2"), {"scene": "LE07"})
    assert second.inputs.image == (files[1], tmp_path / "june.tif")
    assert second.inputs.bands == ("red", "near ir")


@pytest.mark.parametrize("minus", ["-", "\N{MINUS SIGN}", "\N{EN DASH}"])
def test_a_typographic_minus_is_a_minus(tmp_path, minus):
    sheet = f"image,nodata,truth_ignore\na.png,{minus}3.4e{minus}2,{minus}1\n"
    (sample,) = read(tmp_path, sheet).values()
    assert (sample.inputs.nodata, sample.inputs.truth_ignore) == (-0.034, -1)


def test_a_setting_that_a_saved_model_overrides_brings_a_warning(tmp_path, caplog):
    sheet = "image,model,beta,seed,detail\na.png,m.json,1,7,2\nb.png,,,,2\n"
    with caplog.at_level(logging.WARNING, "entroseg"):
        read(tmp_path, sheet)
    assert [message.partition(" on ")[0] for message in caplog.messages] == ["`seed` has no effect"]


def test_a_batch_refuses_the_options_that_a_saved_model_overrides():
    said = CliRunner().invoke(main, ["run", "a.png", "--model", "m.json", "--texture", "off"])
    assert said.exit_code == 2 and "--texture has no effect with --model" in said.output
