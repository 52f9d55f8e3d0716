"""With this folder on PYTHONPATH, every process lacks what macOS lacks, and has its file limit."""

import mmap
import os
import resource

for module, names in (
    (os, ["O_DIRECT", "posix_fadvise", "POSIX_FADV_WILLNEED"]),
    (mmap, ["MAP_POPULATE"]),
):
    for name in names:
        delattr(module, name)
_readlink = os.readlink


def _without_proc(path, **options):
    if str(path).startswith("/proc/self/ns"):
        raise FileNotFoundError(path)
    return _readlink(path, **options)


os.readlink = _without_proc
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
