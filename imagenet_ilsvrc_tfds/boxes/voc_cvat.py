"""The XML formats: Pascal VOC, with a file for each image, and CVAT's own, with one for all."""

import collections
import math

from lxml import etree

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Corners
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob


def load(blob: Blob) -> etree._Element:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(blob.read(limits.ANNOTATION_BYTES).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        reason = f"not well-formed XML in the encoding that it declares, or UTF-8 ({error.msg})"
        raise BadFile(reason, blob.where) from None


def is_voc(document: object) -> bool:
    return isinstance(document, etree._Element) and document.tag == "annotation"


def read_voc(root: etree._Element) -> list[boxes.Labelled]:
    size = boxes.size(root.findtext("size/width"), root.findtext("size/height"))
    shapes, deleted = [], []
    for item in [*root.iterfind("object"), *root.iterfind("objects/object")]:
        name, difficult = item.findtext("name"), item.findtext("difficult")
        if item.findtext("deleted", "").strip() == "1":  # LabelMe's web tool keeps such objects.
            deleted.append(f"{name}: marked as deleted")
            continue
        own: list[etree._Element | None] = [*item.findall("bndbox")]  # Not those of a <part>.
        for box in own or [None]:
            shapes.append(boxes.shape(name, _corners(item, box), difficult))
    file_name = root.findtext("filename", "").strip()
    annotation = Annotation(size, tuple(shapes))
    return [boxes.Labelled(annotation, file_name=file_name, deleted=tuple(deleted))]


def _corners(item: etree._Element, box: etree._Element | None) -> Corners:
    if box is not None:
        x0, y0, x1, y1 = _numbers(box, "xmin", "ymin", "xmax", "ymax")
        rotation = item.findtext("attributes/attribute[name='rotation']/value", "0")  # CVAT's.
        return boxes.turned((x0, y0, x1, y1), rotation)
    if (box := item.find("robndbox")) is not None:
        *sides, angle = _numbers(box, "cx", "cy", "w", "h", "angle")
        return boxes.turned(boxes.centred(*sides), math.degrees(angle))
    # A polygon is <x1><y1><x2>..., or <pt><x><y></pt>...
    values = collections.defaultdict(list)
    for child in item.iterfind("polygon//*"):
        values[child.tag.rstrip("0123456789")].append(child.text)
    return boxes.around(values["x"], values["y"])


def _numbers(parent: etree._Element, *tags: str) -> list[float]:
    return [boxes.number(parent.findtext(tag)) for tag in tags]


def is_cvat(document: object) -> bool:
    return isinstance(document, etree._Element) and bool(document.xpath("/annotations/image/@name"))


def read_cvat(root: etree._Element) -> list[boxes.Labelled]:
    return list(map(_cvat_image, root.iterfind("image")))


def _cvat_image(image: etree._Element) -> boxes.Labelled:
    shapes, dropped = [], []
    for item in image.iterfind("*"):
        if corners := _cvat_corners(item):
            difficult = item.findtext("attribute[@name='difficult']")
            shapes.append(boxes.shape(item.get("label"), corners, difficult))
        else:
            dropped.append(f"{item.get('label')}: a <{item.tag}> gives no box")
    annotation = Annotation(boxes.size(image.get("width"), image.get("height")), tuple(shapes))
    name, subset = image.attrib["name"].replace("\\", "/"), image.get("subset", "")
    return boxes.Labelled(annotation, tuple(dropped), name, listed=True, subset=subset)


def _cvat_corners(item: etree._Element) -> Corners | None:
    def numbers(*names: str) -> list[float]:
        return [boxes.number(item.attrib[name]) for name in names]

    degrees = boxes.number(item.get("rotation", 0))
    if item.tag == "box":
        x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
        return boxes.turned((x0, y0, x1, y1), degrees)
    if item.tag == "polygon":
        values = item.attrib["points"].replace(";", ",").split(",")
        return boxes.around(values[0::2], values[1::2])
    if item.tag == "mask":
        x, y, width, height = numbers("left", "top", "width", "height")
        return x, y, x + width, y + height
    if item.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        width, height = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        return boxes.centred(x, y, 2 * width, 2 * height)
    return None
