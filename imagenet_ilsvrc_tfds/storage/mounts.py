"""What kind of storage a path lies on. That decides how to use it, and never what is stored."""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import psutil

_NETWORK = re.compile(r".*fuse(?!blk).*|nfs.*|smb.*|cifs|lustre|gpfs|ceph|beegfs|wekafs|panfs|afs")
# Other types, such as the plain `fuse` of blobfuse2, may move a folder's files one at a time.
_RENAMES_ATOMICALLY = re.compile(
    r"ext[234]|xfs|btrfs|zfs|f2fs|tmpfs|apfs|hfs|nfs4?|smb.*|cifs|lustre|gpfs|ceph|beegfs|wekafs|panfs"
)


class Mount(NamedTuple):
    type: str
    is_network: bool
    spins: bool


_by_device: dict[int, Mount] = {}


def of_device(device: int, path: str) -> Mount:
    """`path` is any file or folder whose `st_dev` is `device`."""
    if device not in _by_device:
        real = Path(path).resolve()
        types = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
        point = next((str(p) for p in (real, *real.parents) if str(p) in types), "")
        kind = types.get(point, "")
        _by_device[device] = Mount(kind, bool(_NETWORK.fullmatch(kind)), _spins(device))
    return _by_device[device]


@functools.lru_cache(1 << 16)
def slow_to_seek(folder: str) -> str | None:
    """Where the folder lies, in words, if reading its files in a random order is slow."""
    if "://" in folder:
        return "in a bucket"
    mount = of_device(os.stat(folder or "/").st_dev, folder or "/")
    if mount.is_network:
        return f"on a network file system ({mount.type})"
    return "on a spinning disk" if mount.spins else None


def renames_folder(folder: str) -> bool:
    """Whether renaming this folder, or another to its name, is known to be one atomic step."""
    if "://" in folder:
        return False
    parent = next(str(above) for above in Path(folder).parents if above.exists())
    kind = of_device(os.stat(parent).st_dev, parent).type
    if kind == "overlay":  # It cannot rename a folder that came with a container's image.
        return not os.path.exists(folder)
    return bool(_RENAMES_ATOMICALLY.fullmatch(kind))


def _spins(device: int) -> bool:
    """Only Linux tells. A virtual machine's disks (vda, xvda) claim to spin whatever they are."""
    block = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    flags = [disk / "queue/rotational" for disk in (block, block.parent)]  # It may be a partition.
    is_virtual = block.name.startswith(("vd", "xvd", "loop"))
    return not is_virtual and any(flag.exists() and flag.read_text() == "1\n" for flag in flags)
