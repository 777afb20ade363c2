"""Locks on a file system without `flock`, as some clusters' shared disks are."""

import errno
import os
import shutil

import pytest

from mmsr.errors import OutputError
from mmsr.outputs import lock


@pytest.fixture(autouse=True, params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


def test_a_live_holder_keeps_its_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_S", 3.0, raising=False)
    with lock.locked(tmp_path / "out"):
        with pytest.raises(OutputError, match="another command"), lock.locked(tmp_path / "out"):
            pass
        assert len(list(tmp_path.iterdir())) == 1
    assert not list(tmp_path.iterdir())


def test_a_holder_that_was_killed_on_another_node_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_S", 0.2, raising=False)
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "another-node")
        with lock.locked(tmp_path / "live/out"):
            shutil.copytree(tmp_path / "live", tmp_path / "killed")
    [marker] = (tmp_path / "killed").iterdir()
    assert "another-node" in marker.read_text()
    with lock.locked(tmp_path / "killed/out"):
        assert "another-node" not in marker.read_text()
