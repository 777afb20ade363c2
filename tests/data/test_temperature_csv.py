import numpy as np
import pytest

from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.formats import table
from mmsr.formats.inputs import list_thermal

GRID = (20 + np.random.default_rng(0).random((5, 8))).round(2) - 25 * np.eye(5, 8)[::-1]
FRAMES = (20 + np.random.default_rng(1).random((3, 24, 32))).round(2)
SLOPE = (20 + np.add.outer(np.arange(48) / 9, np.arange(32) / 7)).round(2)


def text(between=",", mark=".", line="{row}\n", grid=GRID):
    rows = (between.join(f"{value:.2f}".replace(".", mark) for value in row) for row in grid)
    return "".join(line.format(row=row, i=i, n=i + 1) for i, row in enumerate(rows))


@pytest.fixture
def read(tmp_path):
    def run(content, encoding="utf-8"):
        (tmp_path / "a.CSV").write_bytes(content.encode(encoding))
        return read_thermal(tmp_path / "a.CSV")

    return run


VARIANTS = {
    "plain": text(),
    "mark and Windows lines": "\ufeff" + text(line="{row}\r\n"),
    "blank lines": text(line="{row}\r\r\n") + "\n,,,,,,,\n",
    "one blank line": text().replace("\n", "\n \n", 1),
    "semicolons and decimal commas": "sep=;\n" + text(";", ","),
    "tabs": text("\t", ","),
    "spaces": text("   ", line="  {row} \n"),
    "padded": text(" , "),
    "quoted decimal commas": text('","', ",", '"{row}"\n'),
    "trailing separators": text(";", ",", "{row};;\n"),
    "titles": "File:;a, b.jpg\nEmissivity:;0,95\n8;5;;;;;;\n\n" + text(";", ",") + "Max;21\n",
    "numbers in a quoted title": '"Run\n1,2,3,4,5,6,7,8\n"\n' + text(),
    "a frame's label": "Frame 1" + text(line=",{row}\n"),
    "row numbers": text(line="{n},{row}\n"),
    "column numbers": "0,1,2,3,4,5,6,7\n" + text(),
    "both, as pandas writes": ",0,1,2,3,4,5,6,7\n" + text(line="{i},{row}\n"),
    "both, with a corner": "Y/X,1,2,3,4,5,6,7,8\n" + text(line="{n},{row}\n"),
    "a true minus sign": text().replace("-", "−"),
    "signs": "".join(" ".join(f"{value:+.2f}" for value in row) + "\n" for row in GRID),
    "labels from 100": ","
    + ",".join(map(str, range(100, 108)))
    + "\n"
    + text(line="10{i},{row}\n"),
    "places in mm": ","
    + ",".join(f"{50 * i}" for i in range(8))
    + "\n"
    + text(line="{i}.5,{row}\n"),
    "a mean below": text(line=",{row}\n") + "Mean" + ",20.5" * 8 + "\n",
    "any label below": text(line=",{row}\n") + "Moyenne" + ",20.5" * 8 + "\n",
    "a mean below labels": text(line="{n},{row}\n") + "Average" + ",20.5" * 8 + "\n",
    "a maximum beside": "a,b,c,d,e,f,g,h,Max\n" + text(line="{row},21.0\n"),
    "column names": "a,b,c,d,e,f,g,h\n" + text(),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_saved_variants_give_the_same_array(read, name):
    thermal = read(VARIANTS[name])
    np.testing.assert_array_equal(thermal.values, GRID.astype(np.float32), strict=True)
    assert thermal.unit is None


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("content", "unit", "kelvin"),
    [
        ("Temperature [°C]\n" + text(), "C", 1),
        ("Unit: K\n" + text(), "K", 1),
        ("Degrees Fahrenheit\n" + text(), "F", 5 / 9),
        (text(" °C;", line="{row} °C\n"), "C", 1),
        ("Air 20 °C, or 68 °F\n" + text(), None, None),
    ],
)
def test_the_unit_is_the_one_that_the_file_names(read, content, unit, kelvin, encoding):
    thermal = read(content, encoding)
    assert (thermal.unit, thermal.kelvin_per_count) == (unit, kelvin)
    np.testing.assert_allclose(thermal.values, GRID, atol=1e-5)


def test_missing_values_are_nan(read):
    values = read("20.5,,21,22\nNaN,n/a,21,22\n20.5,20,21,\n").values
    assert np.argwhere(np.isnan(values)).tolist() == [[0, 1], [1, 0], [1, 1], [2, 3]]


def test_a_ramp_is_not_taken_for_column_numbers(read):
    ramp = np.add.outer(np.arange(5), np.arange(8))
    np.testing.assert_array_equal(read(text(grid=ramp)).values, ramp)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no grid of numbers"),
        (text()[:-20], "line 5: has . values, and other lines have 8"),
        (text().replace("20", ">150 ", 1), "line 1: '>150.*column 1 is not a number"),
        ("1,2,3,4\n5,6,hot,8\n1,2,3,4", "line 2: 'hot' in column 3"),
        (text() + "\n" + text(), "line 7: seems to begin another frame"),
        (text() + "Frame 2,\n" + text(), "line 6: has no numbers"),
        (text() * 2, "2 frames of 8×5"),
        (text(line="{i},{row}\n") + text(line="{i},{row}\n", grid=GRID**2), "again on line 6"),
        (text(grid=FRAMES.reshape(-1, 32)), "3 frames of 32×24"),
        (text(grid=FRAMES.reshape(3, -1)), "3 lines, each a frame of 32×24"),
        (text(",", ",", grid=abs(GRID) + 20 * (GRID < 0)), "commas both between values"),
        ("20.5;21.5\n1,250;22.5\n", "has decimal points, and also 1,250"),
        ('"29,651","29,700"\n"29,655",987\n', "29,651 may be a decimal mark or a thousands"),
        ("29,651\t29,700\n29,655\t29,702\n", "29,651 may be a decimal mark or a thousands"),
        (text(grid=np.vstack([SLOPE[:24], SLOPE[:24, ::-1]])), "2 frames of 32×24"),
        ("x,y,t\n" + "5,7,20.5\n" * 40, "is a list and not an image"),
        (text().replace(",", "\0,"), "is not UTF-8"),
    ],
)
def test_an_unclear_file_names_its_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"a\.CSV.*{cause}"):
        read(content)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 256 MB"):
        read_thermal(tmp_path / "a.csv")


def test_a_sensors_frame_on_one_line_is_folded(read):
    values = read(text(grid=FRAMES[0].reshape(1, -1))).values
    np.testing.assert_array_equal(values, FRAMES[0].astype(np.float32))


def test_a_picture_as_wide_as_a_frame_is_long_stays_a_picture(read):
    waves = (20 + np.sin(np.add.outer(np.arange(100), np.arange(768)) / 40)).round(2)
    assert read(text(grid=waves)).values.shape == (100, 768)


@pytest.mark.parametrize("grid", [SLOPE, FRAMES[:2].reshape(48, 32)], ids=["smooth", "noise"])
def test_an_image_as_tall_as_two_of_a_sensors_frames_is_one_image(read, grid):
    np.testing.assert_array_equal(read(text(grid=grid)).values, grid.astype(np.float32))


@pytest.mark.parametrize(
    "content", ['Unit: C\n"29,651","29,700"\n"29,655","29,702"', "29,651;29,700\n29,655;29,702"]
)
def test_a_unit_or_semicolons_make_a_comma_the_decimal_mark(read, content):
    np.testing.assert_allclose(read(content).values, [[29.651, 29.7], [29.655, 29.702]], 1e-6)


def test_beside_images_a_text_file_counts_if_it_holds_a_grid(tmp_path):
    for name in ("a.txt", "b.dat"):
        (tmp_path / name).write_text(text("\t"))
    found = list_thermal(tmp_path)
    assert [read_thermal(str(path)).values.shape for path in found] == [(5, 8)] * 2
    (tmp_path / "a.png").touch()
    np.savetxt(tmp_path / "a.txt", np.random.default_rng(0).random((10, 9)))  # its labels
    np.savetxt(tmp_path / "c.txt", np.random.default_rng(0).normal(20, 1, (24, 32)))
    (tmp_path / "notes.txt").write_text("Flown at 40 m, 12 degrees.\n" * 20)
    assert list_thermal(tmp_path) == [tmp_path / "a.png", tmp_path / "c.txt"]


def test_beside_images_a_damaged_grid_is_reported_and_a_log_is_not(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "a.txt").write_text("".join("0 " + "0.5 " * n + "\n" for n in range(30, 60)))
    (tmp_path / "poses.txt").write_text(("1.5 " * 12 + "tracked\n") * 100)
    (tmp_path / "cut.txt").write_text(text("\t", grid=SLOPE)[:-40])
    assert list_thermal(tmp_path) == [tmp_path / "a.png", tmp_path / "cut.txt"]
    with pytest.raises(InputError, match=r"cut\.txt, line 48: has \d+ values"):
        read_thermal(tmp_path / "cut.txt")


def test_a_spreadsheet_is_sent_back(tmp_path):
    with pytest.raises(InputError, match=r"a\.xlsx: is a spreadsheet.*Save it as CSV"):
        read_thermal(tmp_path / "a.xlsx")
