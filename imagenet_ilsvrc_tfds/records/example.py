"""`tf.train.Example`, without TensorFlow or TFDS, and written without copying the image.

Every level of the message is `<tag> <length> <content>`:

    Example   0A Features
    Features  0A entry, once per key; here in sorted order, so that the bytes repeat
    entry     0A key, 12 Feature
    Feature   0A BytesList | 12 FloatList | 1A Int64List
    the lists 0A value, once per value (bytes); 0A packed values (numbers)
"""

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from imagenet_ilsvrc_tfds.errors import BadFile

# Values are bytes, text, whole numbers, arrays, lists of text, or examples, whose keys are
# joined by "/". Those are also what TFDS's features take.
Example = Mapping[str, Any]
Parts = list[bytes]
Features = dict[str, list[Any]]

_SCHEMA = """
name: "example.proto"
message_type { name: "Example" field { name: "features" number: 1 type_name: "Features" } }
message_type { name: "Features"
  field { name: "entries" number: 1 type_name: "Entry" label: LABEL_REPEATED } }
message_type { name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: "Feature" } }
message_type { name: "Feature"
  field { name: "texts" number: 1 type_name: "Texts" }
  field { name: "floats" number: 2 type_name: "Floats" }
  field { name: "ints" number: 3 type_name: "Ints" } }
message_type { name: "Texts" field { name: "of" number: 1 type: TYPE_BYTES label: LABEL_REPEATED } }
message_type { name: "Floats"
  field { name: "of" number: 1 type: TYPE_FLOAT label: LABEL_REPEATED } }
message_type { name: "Ints" field { name: "of" number: 1 type: TYPE_INT64 label: LABEL_REPEATED } }
"""
_LENGTH = rb"[\x80-\xff]*[\x00-\x7f]"
_ENTRY_HEAD = re.compile(rb"\x0a(%b)" % _LENGTH).match
# An entry `label` with one whole number, which is the group.
_LABEL_ENTRY = re.compile(rb"\x0a\x05label\x12.\x1a.\x0a.(%b)" % _LENGTH, re.DOTALL).fullmatch
_HEAD_BYTES = 64  # Enough for all of an image's entry that comes before the image.
_ONE_BYTE = [bytes([n]) for n in range(0x80)]


def encode(example: Example) -> Parts:
    """The serialised example is these parts, joined."""
    parts = [b""]
    _add_entries(example, "", parts)
    parts[0] = b"\x0a" + _varint(sum(map(len, parts)))
    return parts


def locate(data: Any, start: int, stop: int, key: bytes) -> tuple[int, int]:
    """Where the one value of `key` starts and ends, in the example that is data[start:stop].

    Only the first bytes of each entry are looked at, so an image need not be read or copied.
    """
    head = _ENTRY_HEAD(data[start : start + _HEAD_BYTES])
    position = start + head.end(1) if head else stop
    while position < stop and (entry := _ENTRY_HEAD(data[position : position + _HEAD_BYTES])):
        end = position + _end_of(entry)
        if end <= stop and (value := _value_head(key)(entry.string, entry.end(1))):
            return position + value.end(), end
        position = end
    raise BadFile(f"a record has no {key.decode()}")


@functools.cache
def _value_head(key: bytes) -> Any:
    return re.compile(
        re.escape(_field(b"\x0a", key)) + rb"\x12%b\x0a%b\x0a%b" % ((_LENGTH,) * 3)
    ).match


def decode_without(data: Any, start: int, stop: int, value: tuple[int, int]) -> Features:
    """The example in data[start:stop], less the value that `locate` found."""
    head = _ENTRY_HEAD(before := data[start : value[0]])
    assert head
    position = head.end()
    while (entry := _ENTRY_HEAD(before, position)) and (end := _end_of(entry)) < len(before):
        position = end
    return decode(_field(b"\x0a", before[head.end() : position] + data[value[1] : stop]))


def label(record: Parts) -> int | None:
    """The one number under `label`, as unsigned. The record is whole, or as `encode` gives it.

    It steps from entry to entry, so an image is neither read nor copied.
    """
    head = _ENTRY_HEAD(record[0]) if record else None
    if not head:
        return None
    position = head.end()
    for part in record:
        while position < len(part):
            if not (entry := _ENTRY_HEAD(part, position)):
                return None
            position = _end_of(entry)
            if found := _LABEL_ENTRY(part, entry.end(), position):
                return _number(found[1])
        position -= len(part)
    return None


def _end_of(field: re.Match[bytes]) -> int:
    return field.end() + _number(field[1])


def _number(varint: bytes) -> int:
    number = 0
    for digit in varint[::-1]:
        number = number << 7 | digit & 0x7F
    return number


def decode(record: bytes) -> Features:
    from google.protobuf.message import DecodeError

    try:
        entries = _message_class().FromString(record).features.entries
    except DecodeError:
        raise BadFile("a record is not a tf.train.Example") from None
    return {e.key: [*e.value.texts.of, *e.value.floats.of, *e.value.ints.of] for e in entries}


@functools.cache
def _message_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory, text_format

    schema = text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([schema])["Example"]


def _add_entries(example: Example, prefix: str, parts: Parts) -> None:
    for key in sorted(example):
        value = example[key]
        if isinstance(value, str):
            value = value.encode()
            parts += _short_bytes_head(prefix + key, len(value)), value
        elif isinstance(value, bytes):
            parts += _bytes_head(prefix + key, len(value)), value
        elif isinstance(value, int):
            parts.append(_int_entry(prefix + key, value))
        elif isinstance(value, dict):
            _add_entries(value, f"{prefix}{key}/", parts)
        else:
            parts.append(_list_entry(prefix + key, value))


def _list_entry(key: str, values: Any) -> bytes:
    if isinstance(values, list):
        tag, content = b"\x0a", b"".join(_field(b"\x0a", text.encode()) for text in values)
    else:
        if values.dtype.kind == "f":
            tag, packed = b"\x12", values.astype("<f4").tobytes()
        else:
            tag, packed = b"\x1a", b"".join(map(_varint, values.astype(np.uint64).tolist()))
        content = _field(b"\x0a", packed) if packed else b""
    return _field(b"\x0a", _key(key) + _field(b"\x12", _field(tag, content)))


@functools.lru_cache(maxsize=1 << 14)
def _int_entry(key: str, value: int) -> bytes:
    return _list_entry(key, np.array([value], np.int64))


def _bytes_head(key: str, size: int) -> bytes:
    """All of an entry but its one value of `size` bytes, which comes last."""
    head = b"\x0a" + _varint(size)
    head = b"\x0a" + _varint(size + len(head)) + head
    head = _key(key) + b"\x12" + _varint(size + len(head)) + head
    return b"\x0a" + _varint(size + len(head)) + head


_short_bytes_head = functools.lru_cache(maxsize=1 << 10)(_bytes_head)


@functools.cache
def _key(key: str) -> bytes:
    return _field(b"\x0a", key.encode())


def _field(tag: bytes, content: bytes) -> bytes:
    return tag + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    if number < 0x80:
        return _ONE_BYTE[number]
    if 1 << 14 <= number < 1 << 21:  # As the length of most photographs is.
        return bytes((number & 0x7F | 0x80, number >> 7 & 0x7F | 0x80, number >> 14))
    digits = []
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)
