"""The annotation formats whose files stand alone, told apart by content."""

import io
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds import limits, storage
from imagenet_ilsvrc_tfds.boxes import Labelled, coco, labelme_rectlabel, voc_cvat
from imagenet_ilsvrc_tfds.errors import MALFORMED, BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class Format(NamedTuple):
    suffix: str
    matches: Callable[[object], bool]
    read: Callable[[Any], list[Labelled]]


FORMATS = {
    "voc": Format(".xml", voc_cvat.is_voc, voc_cvat.read_voc),
    "rectlabel": Format(".json", labelme_rectlabel.is_rectlabel, labelme_rectlabel.read_rectlabel),
    "labelme": Format(".json", labelme_rectlabel.is_labelme, labelme_rectlabel.read_labelme),
    "coco": Format(".json", coco.matches, coco.read),
    "cvat": Format(".xml", voc_cvat.is_cvat, voc_cvat.read_cvat),
}
# Formats that we do not read, by a pattern in the start of a file.
UNSUPPORTED = {
    "KITTI": rb"(?m)^\W*[A-Za-z]\S*( +-?[\d.]+){14}",
    "DOTA (oriented boxes)": rb"(?m)^\W*(imagesource:|(-?[\d.]+ +){8}[A-Za-z])",
    "YOLO_OBB (oriented boxes)": rb"^\W*YOLO_OBB",
    "YOLO with an angle (oriented boxes)": rb"(?m)^\d+( [\d.]+){4} (-(?!1\s*$)|[1-9]\d*\.0*[1-9])",
    "VisDrone or MOT": rb"^(-?[\d.]+,){7}",
    "CreateML": rb'"annotations?"\s*:\s*\[[^]]*"coordinates"',
    "Label Studio JSON": rb'"(rectangle|polygon)labels"',
    "VGG Image Annotator": rb"shape_attributes",
    "CVAT for video": rb"<track |<mode>interpolation",
}


def identify(blob: Blob) -> tuple[str | None, object]:
    """The file's format, if it has one of ours, and its parsed content."""
    document = voc_cvat.load(blob) if blob.name.lower().endswith(".xml") else _load_json(blob)
    for name, each in FORMATS.items():
        if each.matches(document):
            return name, document
    return None, document


def read(name: str, document: object, where: str) -> list[Labelled]:
    try:
        return FORMATS[name].read(document)
    except BadFile as error:
        raise BadFile(error.reason, where) from None
    except KeyError as error:
        raise BadFile(f"a {name} annotation lacks the field {error}", where) from None
    except MALFORMED as error:
        raise BadFile(f"a field is not as the {name} format has it ({error})", where) from None


def _load_json(blob: Blob) -> object:
    try:
        return json.loads(_ascii_json(blob), object_hook=coco.slimmed)
    except (ValueError, RecursionError) as error:
        raise BadFile(f"not valid JSON in UTF-8 ({error})", blob.where) from None


def _ascii_json(blob: Blob) -> str:
    """The text with other letters escaped: one of them would double or quadruple its memory."""
    data = blob.read(_limit(blob))
    with io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), newline="") as text:
        del data
        pieces = []
        while piece := text.read(1 << 20):
            if not piece.isascii():
                piece = _NOT_ASCII.sub(lambda letters: json.dumps(letters[0])[1:-1], piece)
            pieces.append(piece)
    return "".join(pieces)


def _limit(blob: Blob) -> int:
    """Only COCO's files may be large. Outside an archive, their first bytes show it."""
    if blob.size > limits.ANNOTATION_BYTES and isinstance(blob, FileBlob):
        head = storage.read_range(blob.where, 0, 1 << 16)
        if not any(f'"{key}"'.encode() in head for key in coco.KEYS):
            return limits.ANNOTATION_BYTES
    return limits.COCO_BYTES
