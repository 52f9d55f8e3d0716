"""The Object Detection API's `label_map.pbtxt`: `item { id: 1 name: 'panda' }`, ids from 1."""

import functools
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, message_factory, text_format

from imagenet_ilsvrc_tfds.errors import DatasetError

_SCHEMA = """
name: "label_map.proto"
message_type {
  name: "Item"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "id" number: 2 type: TYPE_INT32 }
}
message_type {
  name: "LabelMap"
  field { name: "item" number: 1 type: TYPE_MESSAGE type_name: "Item" label: LABEL_REPEATED }
}
"""


@functools.cache
def _message_class() -> Any:
    schema = text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([schema])["LabelMap"]


def parse(text: str, where: str) -> dict[str, int]:
    """Ids by class name. The API's optional `background` item, id 0, is no class."""
    try:
        items = text_format.Parse(text, _message_class()(), allow_unknown_field=True).item
    except text_format.ParseError as error:
        raise DatasetError(
            f"{where}:{error}\nExpected entries such as: item {{ id: 1 name: 'panda' }}"
        ) from None
    ids: dict[str, int] = {}
    for item in items:
        if item.name in ids:
            raise DatasetError(f"{where}: {item.name!r} occurs twice. Keep one of them.")
        if (item.name, item.id) != ("background", 0):
            ids[item.name] = item.id
    return ids


def render(ids: Mapping[str, int]) -> str:
    message = _message_class()(item=[{"name": name, "id": id_} for name, id_ in ids.items()])
    return str(text_format.MessageToString(message, as_utf8=True))
