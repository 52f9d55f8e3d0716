"""Pascal VOC XML, as ILSVRC, LabelImg, CVAT and RectLabel write it."""

import math

from lxml import etree

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Corners, DifficultShape, Shape
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob


def load(blob: Blob) -> etree._Element:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(blob.read(limits.ANNOTATION_BYTES).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        reason = f"not well-formed XML in the encoding that it declares, or UTF-8 ({error.msg})"
        raise BadFile(reason, blob.where) from None


def matches(document: object) -> bool:
    return isinstance(document, etree._Element) and document.tag == "annotation"


def read(root: etree._Element) -> list[labelled.Labelled]:
    size = labelled.size(root.findtext("size/width"), root.findtext("size/height"))
    shapes = tuple(map(_shape, root.findall("object")))
    file_name = root.findtext("filename", "").strip()
    return [labelled.Labelled(Annotation(size, shapes), file_name=file_name)]


def _shape(item: etree._Element) -> Shape:
    kind = DifficultShape if labelled.is_set(item.findtext("difficult")) else Shape
    return kind(labelled.label(item.findtext("name")), _corners(item))


def _corners(item: etree._Element) -> Corners:
    box = item.find("bndbox")  # The object's own, not that of a <part>.
    if box is not None:
        x0, y0, x1, y1 = (
            labelled.number(box.findtext(t)) for t in ("xmin", "ymin", "xmax", "ymax")
        )
        rotation = item.findtext("attributes/attribute[name='rotation']/value", "0")  # CVAT's.
        return labelled.turned((x0, y0, x1, y1), rotation)
    if (box := item.find("robndbox")) is not None:
        *sides, angle = (labelled.number(box.findtext(t)) for t in ("cx", "cy", "w", "h", "angle"))
        return labelled.turned(labelled.centred(*sides), math.degrees(angle))
    # A polygon is <x1><y1><x2>..., or <pt><x><y></pt>...
    points = [(child.tag.rstrip("0123456789"), child.text) for child in item.iterfind("polygon//*")]
    return labelled.around(*([text for tag, text in points if tag == axis] for axis in "xy"))
