import gzip
import stat
import tarfile
import zipfile

import pytest

from mmsr.data.fetch.archives import check_room, unpack
from mmsr.errors import InputError, OutputError


def write_zip(path, name, link=False, claim=None):
    with zipfile.ZipFile(path, "w") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
        archive.writestr(member, b"data")
        member.file_size = claim or member.file_size


def write_tar(path, name, link=False, claim=None):
    member = tarfile.TarInfo(name)
    member.size = claim or 4
    if link:
        member.type, member.linkname = tarfile.SYMTYPE, ".."
    path.write_bytes(gzip.compress(member.tobuf() + b"data".ljust(1536, b"\0")))


@pytest.fixture(params=[write_zip, write_tar])
def write(request):
    return request.param


def test_files_come_out_under_their_names(tmp_path, write):
    write(tmp_path / "a", "./set/é.txt")
    unpack(tmp_path / "a", tmp_path / "out")
    assert (tmp_path / "out/set/é.txt").read_bytes() == b"data"


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("../x", {}, "leaves its folder"),
        ("set\\..\\..\\x", {}, "leaves its folder"),
        ("{}/x", {}, "leaves its folder"),
        ("x", {"link": True}, "a link"),
        ("x", {"claim": 10**12}, "claims 1,000,000,000,000 bytes"),
    ],
)
def test_an_unsafe_archive_writes_nothing(tmp_path, write, name, options, cause):
    write(tmp_path / "a", name.format(tmp_path), **options)
    with pytest.raises(InputError, match=cause):
        unpack(tmp_path / "a", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "out"]


def test_a_cut_archive_is_refused(tmp_path, write):
    write(tmp_path / "a", "x")
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:50])
    with pytest.raises(InputError, match="no whole zip or tar"):
        unpack(tmp_path / "a", tmp_path / "out")


def test_too_little_room_names_the_variable():
    with pytest.raises(OutputError, match=r"needs 5\.0 GB.*MMSR_CACHE"):
        check_room("a.zip", 5 * 10**9, 10**9)
