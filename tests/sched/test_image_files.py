import json

import pytest
from random_programs import random_program

from voltloom import schedule
from voltloom.program.errors import InputError
from voltloom.sched.image import blank_image
from voltloom.sched.image_files import FORMATS, MANIFEST, image_files, read_image
from voltloom.sched.listing import listing


@pytest.fixture(scope="module")
def image():
    return schedule(random_program(0), "tiny").image.paced(10e-6)


def written(folder, image, file_format="mem"):
    for name, text in image_files(image, file_format).items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("file_format", "text"),
    [
        ("mem", "1ABC\n0002\n"),
        (
            "mif",
            "DEPTH = 2;\nWIDTH = 13;\nADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\n"
            "CONTENT\nBEGIN\n0 : 1ABC;\n1 : 0002;\nEND;\n",
        ),
        ("coe", "memory_initialization_radix=16;\nmemory_initialization_vector=\n1ABC,\n0002;\n"),
        ("hex", ":020000001ABC28\n:020001000002FB\n:00000001FF\n"),
    ],
)
def test_the_text_of_each_format(file_format, text):
    assert FORMATS[file_format].write([0x1ABC, 2], 13) == text


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_image_is_read_back_whole(tmp_path, image, file_format):
    assert read_image(written(tmp_path, image, file_format)) == image


def test_files_have_full_depth_and_names_that_depend_on_the_machine_alone(image):
    files = image_files(image)
    assert list(files) == list(image_files(blank_image(image.machine)))
    assert list(files)[-1] == MANIFEST
    manifest = json.loads(files[MANIFEST])
    assert manifest["period_cycles"] == 500
    assert all(len(files[each["name"]].split()) == each["depth"] for each in manifest["files"])


def test_windows_line_ends_do_no_harm(tmp_path, image):
    for name, text in image_files(image).items():
        (tmp_path / name).write_text(text, newline="\r\n")
    assert read_image(tmp_path) == image


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("u0_bank0.mem", "0\n", "1\n", "u0_bank0.mem: the file is damaged"),
        (MANIFEST, '"format_version": 1', '"format_version": 2', "format_version"),
        (MANIFEST, '"channel_taps": 2', '"channel_taps": 1', "does not match its machine"),
        (MANIFEST, "{", "", "not a manifest"),
    ],
)
def test_damage_is_refused(tmp_path, image, name, old, new, message):
    path = written(tmp_path, image) / name
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_image(tmp_path)


def test_the_listing_shows_instructions_blocks_and_names(image):
    text = listing(image)
    for expected in ("u0_add0_a:", " keep add0[", " load bank", " stop\n", '; state "phase"'):
        assert expected in text
