"""What every store promises."""

import io
import os
import random
import time

import pytest

from imagenet_ilsvrc_tfds import DatasetError, storage
from imagenet_ilsvrc_tfds.storage.bucket import BLOCK
from tests.buckets.publishing import HOLD, INFO, NEW, OLD, fill, publish, python, recover, staged


@pytest.mark.quick
def test_reads_and_listings(place):
    odd = "a [1]*? é+%20#.jpg"
    place.write("top", {odd: b"0123456789", "empty": b"", "sub/b": b"b", "sub/deep/c": b"c"})
    place.write("top-too", {"d": b"d"})
    store, path = storage.store(place.root), place / f"top/{odd}"
    assert store.files(place / "top") == {n: store.stat(place / f"top/{n}") for n in (odd, "empty")}
    assert store.stat(path).size == 10
    assert abs(store.stat(path).mtime - time.time()) < 600
    assert store.folders(place / "top") == ["sub"]
    ranges = [(2, 3), (8, 5), (10, 1), (3, 0)]
    assert [store.read_range(path, *part) for part in ranges] == [b"234", b"89", b"", b""]
    assert storage.read_bytes(path) == b"0123456789"
    assert storage.read_bytes(place / "top/empty") == b""
    assert store.read_range(place / "top/empty", 0, 1) == b""
    for nothing in (place / "to", path):
        assert (store.files(nothing), store.folders(nothing)) == ({}, [])
    assert store.stat(place / "top") is store.stat(place / "to") is None
    for read in (store.open, lambda path: store.read_range(path, 0, 1)):
        with pytest.raises(FileNotFoundError) as caught:
            read(place / "top/none")
        assert caught.value.filename == place / "top/none"
    place.write("top", {"late": b""})
    assert "late" in store.files(place / "top")


@pytest.mark.quick
def test_move_and_remove(place):
    place.write("", {"a/[x]": b"1", "a/x": b"2", "a/b/y": b"3", "ab": b"4"})
    store = storage.store(place.root)
    store.make_folder(place / "new/c/b")
    for name in store.walk(place / "a"):
        store.move(place / f"a/{name}", place / f"new/c/{name}")
    store.move(place / "ab", place / "d")
    store.remove([place / "new/c/[x]", place / "none"])
    assert place.read() == {"new/c/x": b"2", "new/c/b/y": b"3", "d": b"4"}


def test_a_large_file_comes_back_by_any_way_of_reading(place, temporary):
    chance = random.Random(0)
    data = chance.randbytes(2 * BLOCK)
    publish(place / "set", {"large": data, INFO: b""})
    store = storage.store(place.root)
    with store.local_copy(place / "set/large") as copy:
        assert copy.read_bytes() == data
    assert not any(temporary.iterdir())
    with store.open(place / "set/large") as file, io.BytesIO(data) as twin:
        for _ in range(30):
            back, size = chance.randrange(-9, len(data)), 1 << chance.randrange(23)
            assert file.seek(-back, os.SEEK_END) == twin.seek(-back, os.SEEK_END)
            for _ in range(2):
                assert file.read(size) == twin.read(size)
            assert file.tell() == twin.tell()


@pytest.mark.quick
def test_the_old_stays_until_the_new_is_whole_and_nothing_else_after(place, temporary):
    place.write("set", OLD)
    with pytest.raises(KeyError) as caught, staged(place / "set", resumable=True) as content:
        fill(content, NEW)
        raise KeyError
    assert "resumes" in caught.value.__notes__[0]
    assert place.read("set") == OLD
    publish(place / "set", {})
    assert place.read() == {f"set/{name}": data for name, data in NEW.items()}
    assert not any(temporary.iterdir())


def test_work_that_cannot_be_resumed_is_removed_and_a_strangers_is_not(place):
    with pytest.raises(KeyError), staged(place / "set", resumable=False) as content:
        fill(content, NEW)
        raise KeyError
    assert place.names() == []
    place.write("set.unfinished", {"thesis": b"mine"})
    with pytest.raises(DatasetError, match="in the way"):
        publish(place / "set", NEW, resumable=False)
    assert place.read() == {"set.unfinished/thesis": b"mine"}


@pytest.mark.quick
def test_a_second_build_is_refused_until_the_first_is_killed(place):
    with python(HOLD, place / "set") as first:
        assert first.stdout.readline(), first.stderr.read()
        with pytest.raises(DatasetError, match="Another process is at work"):
            publish(place / "set", NEW)
        first.kill()
    publish(place / "set", {INFO: b"ours"})
    assert place.read() == {"set/shard-0": b"theirs", f"set/{INFO}": b"ours"}


@pytest.mark.quick
@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_between_the_renames_loses_nothing_behind_a_link(tmp_path, renames):
    real, link = tmp_path / "disk/real", tmp_path / "link"
    publish(str(real), {"shard-0": b"old", INFO: b"old"})
    link.symlink_to(real)
    dying = f"""
import os
rename, done = os.rename, []
def fatal(path, to):
    if len(done) < {renames}:
        done.append(rename(path, to))
    if len(done) == {renames}:
        os._exit(9)
os.rename = fatal
"""
    with python(dying + HOLD, str(link)) as process:
        process.communicate("\n")
    assert process.returncode == 9
    recover(str(link))
    assert (link / "shard-0").read_bytes() == (b"theirs" if renames == 2 else b"old")
    if renames < 2:
        publish(str(link), {})
    assert link.is_symlink() and (real / "shard-0").read_bytes() == b"theirs"
    assert os.listdir(real.parent) == ["real"]
