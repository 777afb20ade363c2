import shutil

import pytest

from mmsr.errors import InputError
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint


def test_values_count_and_the_order_of_keys_does_not():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1})
    assert fingerprint("ab", "c") != fingerprint("a", "bc")


def test_contents_count_and_the_folder_does_not(tmp_path):
    original = tmp_path / "a.png"
    original.write_bytes(b"one")
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(original, tmp_path / "elsewhere")
    copied = files_fingerprint([tmp_path / "elsewhere/a.png"])
    assert files_fingerprint([original]) == copied
    original.write_bytes(b"two")
    assert files_fingerprint([original]) != copied


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gone: cannot be read"):
        files_fingerprint([tmp_path / "gone"])
