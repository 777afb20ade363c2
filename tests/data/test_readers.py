import h5py
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from mmsr.data.readers import open_cube
from mmsr.errors import InputError
from mmsr.formats import Enlarged, write_enlarged
from mmsr.formats.source import ReadOptions
from mmsr.formats.wavelengths import parse_wavelengths, to_nanometres

NANOMETRES = np.arange(400.0, 701, 10)


def assert_reads(source, values):
    """Whole, in a window, and in many tiles."""
    assert source.shape == values.shape
    assert source.read().dtype == values.dtype
    assert_array_equal(source.read(), values)
    assert_array_equal(source.read(slice(1, -1), slice(3, 99)), values[:, 1:-1, 3:])
    rebuilt = np.zeros_like(values)
    for place, tile in source.tiles(values.nbytes // 3):
        assert tile.nbytes <= values.nbytes // 3
        rebuilt[place] = tile
    assert_array_equal(rebuilt, values)


@pytest.mark.parametrize("interleave", ["bsq", "BIL", "bip"])
@pytest.mark.parametrize(
    ("dtype", "order", "data"),
    [("<u2", "", "a"), ("<u2", "byte order = 0", "a.RAW"), (">u2", "Byte Order = 1", "a.img")],
)
def test_envi_layouts_give_one_cube(make_envi, values, interleave, dtype, order, data):
    listed = ",\n".join(f"{nm / 1000:g}" for nm in NANOMETRES)
    extra = f"{order}\nwavelength units = Micrometers\nwavelength = {{{listed}}}"
    header = make_envi(values.astype(dtype), extra, interleave, data, offset=3)
    for path in (header, header.with_name(data)):
        assert_reads(open_cube(path), values)
        assert_array_equal(open_cube(path).wavelengths_nm, NANOMETRES)


def test_envi_keeps_what_writing_back_needs(make_envi, values):
    extra = "map info = {UTM, 1, 1, 5, 6, 30, 30}\ndata ignore value = 7\nbbl = {1, 0.0}"
    source = open_cube(make_envi(values[:2], extra, "bil"))
    assert (source.format, source.axes, source.no_data) == ("envi", "HBW", 7)
    assert source.georeference.transform[:6] == (30, 0, 5, 0, -30, 6)
    assert source.band_valid.tolist() == [True, False]


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("lines = 6", "has 2170 bytes, but a.hdr describes 2604"),
        ("lines = 4", "has 2170 bytes, but a.hdr describes 1736"),
        ("lines = 1000000\nsamples = 1000000", "describes 62000000000000"),
        ("lines = -5", "`lines` is '-5'"),
        ("bands = many", "`bands` is 'many'"),
        ("data type = 6", "`data type` is '6'"),
        ("minor frame offsets = {0, 2}", "`minor frame offsets`, which is not read"),
        ("major frame offsets = 8", "bytes {before, after}"),
        ("interleave = xyz", "bsq, bil or bip"),
        ("wavelength = {400, 500}", "31 bands, but 2 entries"),
        ("wavelength = {400,", "close every brace"),
    ],
)
def test_a_wrong_envi_header_is_refused(make_envi, values, extra, cause):
    with pytest.raises(InputError, match=cause):
        open_cube(make_envi(values, extra))


@pytest.mark.parametrize("version", [5, 7.3])
class TestMatlab:
    def test_both_versions_give_the_same_cube(self, make_mat, values, version):
        path = make_mat("a.mat", version, x=values.transpose(1, 2, 0), bands=NANOMETRES)
        assert_reads(open_cube(path), values)
        assert_array_equal(open_cube(path).wavelengths_nm, NANOMETRES)

    def test_wavelengths_tell_the_band_axis(self, make_mat, values, version):
        assert_reads(open_cube(make_mat("a.mat", version, x=values, wl=NANOMETRES)), values)

    def test_two_cubes_need_a_key(self, make_mat, values, version):
        path = make_mat("a.mat", version, x=values, y=values.transpose(1, 2, 0), z=values[0])
        with pytest.raises(InputError, match=r"x \(31×5×7\), y \(5×7×31\).*--key"):
            open_cube(path)
        with pytest.raises(InputError, match="no array `w`"):
            open_cube(path, ReadOptions("w"))
        assert_reads(open_cube(path, ReadOptions("y")), values)
        assert_reads(open_cube(path, ReadOptions("z")), values[:1])

    def test_equal_sides_need_an_axis(self, make_mat, version):
        cube = np.random.default_rng(0).random((31, 31, 31))
        path = make_mat("a.mat", version, x=cube)
        with pytest.raises(InputError, match=r"31×31×31.*--band-axis"):
            open_cube(path)
        assert_reads(open_cube(path, ReadOptions(band_axis=2)), cube.transpose(2, 0, 1))


def test_a_matlab_file_that_claims_terabytes_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file.create_dataset("x", (31, 10**5, 10**5), "f4", chunks=True)
    with pytest.raises(InputError, match="claims an array"):
        open_cube(tmp_path / "a.mat")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [None, 1, 2])
def test_npy_in_any_order(tmp_path, values, order, axis):
    np.save(tmp_path / "a.npy", np.moveaxis(values, 0, axis or 0).copy(order))
    assert_reads(open_cube(tmp_path / "a.npy", ReadOptions(band_axis=axis)), values)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.empty((2, 2, 2), object))
    with pytest.raises(InputError, match="pickled objects"):
        open_cube(tmp_path / "a.npy")


@pytest.mark.parametrize("planar", [None, "separate", "contig"])
@pytest.mark.parametrize(
    "storage",
    [{}, {"byteorder": ">"}, {"tile": (16, 16)}, {"compression": "zlib", "rowsperstrip": 7}],
)
def test_tiff_layouts_give_one_cube(tmp_path, planar, storage):
    cube = np.random.default_rng(0).integers(0, 9999, (5, 37, 41), np.int16)
    stored = cube.transpose(1, 2, 0) if planar == "contig" else cube
    options = {"photometric": "minisblack", "planarconfig": planar, **storage}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_reads(open_cube(tmp_path / "a.tif"), cube)


def test_tiff_pages_are_all_read_or_refused(tmp_path, values):
    path = tmp_path / "a.tif"
    with tifffile.TiffWriter(path) as writer:
        for band in values:
            writer.write(band, compression="zlib")
    assert_reads(open_cube(path), values)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"a\.tif: .*save it again"):
        open_cube(path)


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.mat", "b.mat"])
@pytest.mark.parametrize("kept", [0, 0.05, 0.6])
def test_a_truncated_file_is_refused(tmp_path, make_mat, values, name, kept):
    np.save(tmp_path / "a.npy", values)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="minisblack", planarconfig="separate")
    make_mat("a.mat", x=values)
    make_mat("b.mat", 7.3, x=values)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=name):
        open_cube(tmp_path / name).read()


def test_wavelength_units():
    assert to_nanometres([8, 14]).tolist() == [8000, 14000]
    assert to_nanometres([2000], "Wavenumber").tolist() == [5000]
    assert to_nanometres([1, 2, 3]) is None
    assert to_nanometres([400, 500], "Index") is None


def test_typed_wavelengths(tmp_path):
    (tmp_path / "nm.txt").write_text("400\n450\n500\n")
    for text in ("400:500:50", "400, 450,500", "0.4:0.5:0.05", str(tmp_path / "nm.txt")):
        assert parse_wavelengths(text) == (400, 450, 500)
    for text in ("400:500:0", "500:400:10", "400-700", ""):
        with pytest.raises(InputError, match="--wavelengths"):
            parse_wavelengths(text)


@pytest.mark.parametrize(
    "key", ["byteorder", "byte  order", "byte_order", "byte\xa0order", "\tBYTE ORDER"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_envi_headers_as_people_save_them(make_envi, values, key, encoding):
    header = make_envi(values.astype(">u2"), "", "bil", "a.cue")
    text = header.read_text() + f"description = {{At 21 °C, a = b}}\n{key} = 1\n"
    header.write_text(text, encoding, newline="\r\n")
    with header.with_suffix(".cue").open("ab") as data:
        data.write(bytes(2 * 31 * 7))  # one more line
    assert_reads(open_cube(str(header)), values)


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_envi_frames_with_bytes_before_and_after(make_envi, values, interleave):
    header = make_envi(values, "major frame offsets = {6, 2}", interleave)
    data = header.with_suffix(".img")
    frames = np.fromfile(data, "<u2").reshape(31 if interleave == "bsq" else 5, -1)
    np.pad(frames, [(0, 0), (3, 1)]).tofile(data)
    assert_reads(open_cube(header), values)
    write_enlarged(
        header.with_name("b.hdr"), Enlarged(open_cube(header), 1, values.dtype, [(0, 0, values)])
    )
    assert_reads(open_cube(header.with_name("b.hdr")), values)


def test_an_esri_header(tmp_path, values):
    listed = "\n".join(map(str, NANOMETRES))
    (tmp_path / "a.hdr").write_text(
        "BYTEORDER M\nLAYOUT BIL\nNROWS 5\nNCOLS 7\nNBANDS 31\nNBITS 16\n"
        f"WAVELENGTHS\n{listed}\nWAVELENGTHS_END\n"
    )
    values.transpose(1, 0, 2).astype(">u2").tofile(tmp_path / "a.bil")
    assert_reads(open_cube(tmp_path / "a.hdr"), values)
    assert_array_equal(open_cube(tmp_path / "a.hdr").wavelengths_nm, NANOMETRES)


def test_a_netcdf_cube_with_its_fill_value_and_bad_bands(tmp_path, values):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["bands"] = np.zeros(31)
        file["bands"].attrs["NAME"] = b"This is a netCDF dimension but not a netCDF variable."
        file["reflectance"] = values.transpose(1, 2, 0)
        file["reflectance"].attrs.update(_FillValue=[7], scale_factor=1e-4)
        file["sensor/wavelengths"], file["sensor/good_wavelengths"] = NANOMETRES, NANOMETRES > 400
    source = open_cube(tmp_path / "a.nc")
    assert_reads(source, values)
    assert_array_equal(source.wavelengths_nm, NANOMETRES)
    assert (source.no_data, source.full_scale, source.band_valid.sum()) == (7, 10_000, 30)


def test_one_of_several_hdf5_cubes_with_its_bands_reversed(tmp_path, values):
    with h5py.File(tmp_path / "a.he5", "w") as file:
        file["swath/VNIR_Cube"] = values[::-1].transpose(1, 0, 2)
        file["swath/SWIR_Cube"] = np.zeros((5, 9, 7))
        file.attrs.update(List_Cw_Swir=np.arange(1009, 1000, -1), List_Cw_Vnir=NANOMETRES[::-1])
    with pytest.raises(InputError, match=r"swath/SWIR_Cube \(5×9×7\).*--key"):
        open_cube(tmp_path / "a.he5")
    source = open_cube(tmp_path / "a.he5", ReadOptions("VNIR_Cube"))
    assert_reads(source, values)
    assert_array_equal(source.wavelengths_nm, NANOMETRES)


@pytest.mark.parametrize("version", [5, 7.3])
def test_a_matrix_of_bands_by_pixels_is_a_cube(make_mat, values, version):
    matrix = values.transpose(0, 2, 1).reshape(31, -1)  # MATLAB counts down the columns.
    sides = {"nRow": np.array(5.0), "nCol": np.array(7.0)}
    source = open_cube(make_mat("a.mat", version, A=matrix[:4], Y=matrix, **sides))
    assert_reads(source, values)
    assert (source.key, source.spectral) == ("Y", True)


@pytest.mark.parametrize(
    "lines",
    [
        "wavelength = {LIST}\ndescription = {made by {a} tool,\n on two lines}",
        "wavelength = {LIST}\ndark file = C:\\{4F2A}",
        "wavelength = {LIST}\nreflectance scale factor = 100 ; per cent",
        "wavelength =\n{LIST}",
        "wavelength = {SPACED}",
        "wavelength = {LIST}\nwavelength units = Nanometers (nm)",
        "wavelength = {LIST}\nwavelength units = <unspecified>",
    ],
)
def test_envi_fields_as_other_programs_write_them(tmp_path, values, lines):
    words = list(map(str, NANOMETRES))
    lines = lines.replace("LIST", ",".join(words)).replace("SPACED", " ".join(words))
    sides = "samples = 7\nlines = 5\nbands = 31\ndata type = 12\ninterleave = bsq\nsensor type ="
    (tmp_path / "a.hdr").write_text(f"ENVI\n{sides}\n{lines}\n")
    values.astype("<u2").tofile(tmp_path / "a.img")
    assert_array_equal(open_cube(tmp_path / "a.hdr").wavelengths_nm, NANOMETRES)
