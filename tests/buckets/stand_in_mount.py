"""Serves a folder by FUSE with the faults of a cluster or cloud file system, and counts the calls.

python -m tests.buckets.stand_in_mount FOLDER MOUNT KIND COUNTS_FILE
"""

import collections
import errno
import json
import os
import sys

import mfusepy

# For each kind of mount, the operations that it refuses and its other habits.
KINDS = {
    "lustre": {"flock": errno.ENOSYS, "block_size": 4 << 20},
    "nfs": {"flock": errno.ENOLCK},
    "cifs": {"fsyncdir": errno.EINVAL, "link": errno.EPERM, "symlink": errno.EPERM},
    "drive": {"link": errno.EPERM, "stamps_renames": True},
    "gcsfuse": {"link": errno.EPERM, "stamps_renames": True, "rename_folder": errno.EMFILE},
    "full": {"reports_no_space": True},
    "no renames": {"rename": errno.ENOSYS},
}


class Served(mfusepy.Operations):
    use_ns = True

    def __init__(self, folder, habits, counts_file):
        self.folder = os.path.abspath(folder)  # libfuse 3 changes the working directory to /.
        self.habits, self.counts_file, self.counts = habits, counts_file, collections.Counter()

    def begin(self, operation):
        self.counts[operation] += 1
        if operation in self.habits:
            raise mfusepy.FuseOSError(self.habits[operation])

    def getattr(self, path, fh=None):
        found = os.fstat(fh) if fh else os.lstat(self.folder + path)
        plain = {
            f"st_{key}": getattr(found, f"st_{key}")
            for key in ("mode", "nlink", "size", "uid", "gid")
        }
        times = dict.fromkeys(["st_atime", "st_ctime", "st_mtime"], found.st_mtime_ns)
        return plain | times | {"st_blksize": self.habits.get("block_size", 4096)}

    def statfs(self, path):
        free = 0 if "reports_no_space" in self.habits else 1 << 30
        return {
            "f_bsize": 4096,
            "f_frsize": 4096,
            "f_blocks": 1 << 30,
            "f_bfree": free,
            "f_bavail": free,
        }

    def readdir(self, path, fh):
        return [".", "..", *os.listdir(self.folder + path)]

    def readlink(self, path):
        return os.readlink(self.folder + path)

    def open(self, path, flags):
        self.begin("open")
        return os.open(self.folder + path, flags & ~os.O_DIRECT)

    def create(self, path, mode, flags=0):
        self.begin("create")
        return os.open(self.folder + path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        data = os.pread(fh, size, offset)
        self.counts["bytes read"] += len(data)
        return data

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def truncate(self, path, length, fh=None):
        os.truncate(self.folder + path, length)

    def release(self, path, fh):
        os.close(fh)

    def fsyncdir(self, path, datasync, fh):
        self.begin("fsyncdir")

    def flock(self, path, fh, op):
        self.begin("flock")

    def mkdir(self, path, mode):
        os.mkdir(self.folder + path, mode)

    def rmdir(self, path):
        os.rmdir(self.folder + path)

    def unlink(self, path):
        os.unlink(self.folder + path)

    def link(self, target, source):
        self.begin("link")
        os.link(self.folder + source, self.folder + target)

    def symlink(self, target, source):
        self.begin("symlink")
        os.symlink(source, self.folder + target)

    def rename(self, old, new):
        self.begin("rename_folder" if os.path.isdir(self.folder + old) else "rename")
        os.rename(self.folder + old, self.folder + new)
        if "stamps_renames" in self.habits:
            os.utime(self.folder + new, follow_symlinks=False)

    def destroy(self, path):
        with open(self.counts_file, "w") as file:
            json.dump(self.counts, file)


if __name__ == "__main__":
    folder, mount, kind, counts_file = sys.argv[1:]
    served = Served(folder, KINDS[kind], counts_file)
    mfusepy.FUSE(served, mount, foreground=True, direct_io=True, attr_timeout=0)
