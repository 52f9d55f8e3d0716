"""Pascal VOC XML, as ILSVRC, LabelImg and RectLabel write it."""

from xml.etree import ElementTree

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Corners, Shape
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob


def load(blob: Blob) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(blob.read(limits.ANNOTATION_BYTES).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadFile(f"not well-formed XML in UTF-8 ({error})", blob.where) from None


def matches(document: object) -> bool:
    return isinstance(document, ElementTree.Element) and document.tag == "annotation"


def read(root: ElementTree.Element) -> list[labelled.Labelled]:
    size = labelled.size(root.findtext("size/width"), root.findtext("size/height"))
    shapes = tuple(
        Shape(labelled.label(item.findtext("name")), _corners(item))
        for item in root.findall("object")
    )
    file_name = root.findtext("filename", "").strip()
    return [labelled.Labelled(Annotation(size, shapes), file_name=file_name)]


def _corners(item: ElementTree.Element) -> Corners:
    box = item.find("bndbox")  # The object's own, not that of a <part>.
    if box is not None:
        x0, y0, x1, y1 = (
            labelled.number(box.findtext(t)) for t in ("xmin", "ymin", "xmax", "ymax")
        )
        return x0, y0, x1, y1
    # A polygon is <x1><y1><x2>..., or <pt><x><y></pt>...
    points = [(child.tag.rstrip("0123456789"), child.text) for child in item.iterfind("polygon//*")]
    return labelled.around(*([text for tag, text in points if tag == axis] for axis in "xy"))
