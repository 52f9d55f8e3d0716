"""Large files, which are written past the page cache."""

import errno
import random
import resource

import pytest

from imagenet_ilsvrc_tfds.storage import appending

BLOCK = 4 << 20


@pytest.mark.parametrize("read_soon", [False, True])
@pytest.mark.parametrize(
    "sizes", [[], [5], [BLOCK], [BLOCK, BLOCK], [BLOCK - 1, 0, 2, 3 * BLOCK], [115_001] * 120]
)
def test_the_file_is_the_parts_joined(tmp_path, sizes, read_soon):
    parts = [random.Random(index).randbytes(size) for index, size in enumerate(sizes)]
    with appending.opened(tmp_path / "file", read_soon=read_soon) as append:
        append(parts[:1])
        append(parts[1:])
    assert (tmp_path / "file").read_bytes() == b"".join(parts)


@pytest.mark.parametrize("room", [BLOCK, BLOCK + 4096, BLOCK + 1001, 3 * BLOCK - 1])
def test_a_write_that_finds_no_room_says_so(tmp_path, room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with (
            pytest.raises(OSError) as caught,
            appending.opened(tmp_path / "file", read_soon=False) as append,
        ):
            append([bytes(3 * BLOCK)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert caught.value.errno == errno.EFBIG
