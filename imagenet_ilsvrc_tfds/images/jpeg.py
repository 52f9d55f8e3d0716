"""What can be told about a JPEG without decoding it.

A JPEG is a run of segments, each `FF <marker> <length> <content>`, then a scan of entropy-coded
data in which every FF byte is followed by 00 or a restart marker, then `FF D9`. A progressive file
has several scans, with tables between them. Damaged scan data only makes libjpeg warn; what makes
it, and so TensorFlow, fail is a bad header, a stray marker or an early end.
"""

import re
import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from imagenet_ilsvrc_tfds.errors import BadFile

_SEGMENT = re.compile(rb"\xff[\x02-\xcf\xda-\xfe]")
_SEGMENT_OR_END = re.compile(rb"\xff[\x02-\xcf\xd9-\xfe]")
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_LOSSY_FRAMES = frozenset({0xC0, 0xC1, 0xC2, 0xC9, 0xCA})
_START_OF_SCAN = 0xDA
_WITHIN_SCAN = bytes([0x00, *range(0xD0, 0xD8)])
_END = b"\xff\xd9"
_frame_fields = struct.Struct(">BHHB").unpack_from

CUT = "cut short"
LONGEST_SIDE = 65_500


class Header(NamedTuple):
    precision: int
    height: int
    width: int
    channels: int
    frame: int  # The marker that names the coding process.
    size_at: int  # Where the height and width stand.
    scan: int  # Where the first scan's data begins.

    @property
    def is_plain(self) -> bool:
        """Whether this is 8-bit grey or colour, as all of TensorFlow's JPEG operations need."""
        return self.precision == 8 and self.channels in (1, 3) and self.frame in _LOSSY_FRAMES


def is_jpeg(data: bytes) -> bool:
    return data.startswith(b"\xff\xd8\xff")


def read_header(data: bytes) -> Header:
    position, frame = 2, None
    try:
        while found := _SEGMENT.search(data, position):
            start = found.end()
            marker = data[start - 1]
            position = start + (data[start] << 8 | data[start + 1])
            if marker in _FRAMES:
                frame = (*_frame_fields(data, start + 2), marker, start + 3)
            elif marker == _START_OF_SCAN:
                if frame is None:
                    raise BadFile("a JPEG without a frame header")
                return Header._make((*frame, position))
    except (IndexError, struct.error):
        pass
    raise BadFile(CUT)


def reaches_end(data: bytes) -> bool:
    """Whether the segments and scans, followed as libjpeg follows them, come to `FF D9`."""
    position = 2
    while found := _SEGMENT_OR_END.search(data, position):
        if found[0] == _END:
            return True
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
    return False


def looks_whole(data: bytes, header: Header) -> bool:
    """True if the tables are sound and one scan runs to the end. If not, only decoding can tell."""
    if not data.endswith(_END) or header.scan >= len(data) - 2:
        return False
    if not (0 < header.width <= LONGEST_SIDE and 0 < header.height <= LONGEST_SIDE):
        return False
    if not _tables_load(data, header):
        return False
    scan = np.frombuffer(data, np.uint8, offset=header.scan)
    after_ff = (scan[:-2] == 0xFF).view(np.uint8)
    after_ff *= scan[1:-1]
    return not after_ff.max() or not after_ff.tobytes().translate(None, _WITHIN_SCAN)


def _tables_load(data: bytes, header: Header) -> bool:
    """Starts libjpeg on a copy of one pixel without scan data, which must be its only complaint."""
    before, after = data[: header.size_at], data[header.size_at + 4 : header.scan]
    try:
        simplejpeg.decode_jpeg(b"".join((before, b"\0\1\0\1", after, _END)))
    except (ValueError, KeyError) as error:  # KeyError: a sampling that it has no name for.
        return "premature end of data segment" in str(error)
    return True
