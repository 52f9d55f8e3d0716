"""Adds up a finished shard: nvImageCodec decodes a batch into one buffer, and one kernel sums it.

The host has about 67 µs for an image, so it copies no JPEG, leaves the one look at the header to
the library, and makes no object on the GPU's side per image.
"""

import contextlib
import dataclasses
import mmap
import queue
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt
import simplejpeg

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, tfrecord
from imagenet_ilsvrc_tfds.stats.sums import ImageSums, Totals, image_sums

View = npt.NDArray[np.uint8]

BATCH_IMAGES = 512
BUFFER_BYTES = 512 << 20
# An image begins at a multiple of this in its buffer.
SLOT_BYTES = 256 << 10
_BATCH_JPEG_BYTES = 96 << 20
_ENGINE_SHARE = 0.7


class Buffer(Protocol):
    """Memory to decode into, with the stream that works on it."""

    array: Any
    stream: int

    def current(self) -> contextlib.AbstractContextManager[object]:
        """Makes its device and stream the calling thread's. All else is called inside this."""

    def zero(self, size: int) -> None:
        """The first `size` bytes are zero by the time this returns."""

    def sums(self, starts: list[int], pixels: list[int]) -> list[list[int]]:
        """Per image, the sums of R, G and B, then those of their squares."""


@dataclasses.dataclass
class _Batch:
    jpegs: list[View] = dataclasses.field(default_factory=list)
    streams: list[Any] = dataclasses.field(default_factory=list)
    slots: list[int] = dataclasses.field(default_factory=list)
    pixels: list[int] = dataclasses.field(default_factory=list)
    refused: list[View] = dataclasses.field(default_factory=list)


def images_of(path: Path, file_format: str) -> Iterator[View]:
    """The images of a local shard. Those of a TFRecord file are mapped, and not copied."""
    if file_format != "tfrecord":
        for record in FILE_FORMATS[file_format].read(path):
            start, stop = example.locate(record, 0, len(record), b"image")
            yield np.frombuffer(record, np.uint8)[start:stop]
    elif size := path.stat().st_size:
        # Where it can, this waits for the disk once, and without holding the GIL.
        flags = mmap.MAP_SHARED | (getattr(mmap, "MAP_POPULATE", 0) if size < 2 << 30 else 0)
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), size, flags, mmap.PROT_READ)
        array = np.frombuffer(data, np.uint8)
        for span in tfrecord.spans(data, str(path)):
            start, stop = example.locate(data, *span, b"image")
            yield array[start:stop]


def open_backends(device: int, threads: int, kinds: Sequence[Any]) -> Any:
    """A library decoder of these kinds alone. With several, the first gets most of each batch."""
    from nvidia import nvimgcodec

    first, *others = kinds
    return nvimgcodec.Decoder(
        device_id=device,
        # It keeps a core for its caller, and warns if asked for more.
        max_num_cpu_threads=max(1, min(threads, parallel.cores() - 1)),
        backends=[nvimgcodec.Backend(first, _ENGINE_SHARE), *map(nvimgcodec.Backend, others)],
        options=":fancy_upsampling=1",
    )


class GpuDecoder:
    """As many threads as there are buffers can work at once. They take turns only to decode."""

    def __init__(self, device_name: str, decoder: Any, buffers: Sequence[Buffer]) -> None:
        from nvidia import nvimgcodec

        self.name = f"nvImageCodec {nvimgcodec.__version__} on {device_name}"
        self.takes_rgb_coded = (
            True  # The self-test says whether it does. If not, the CPU gets them.
        )
        self._parse, self._decoder = nvimgcodec.CodeStream, decoder
        self._params = nvimgcodec.DecodeParams(apply_exif_orientation=False)
        self._decoding = threading.Lock()
        self._slots = min(buffer.array.size for buffer in buffers) // SLOT_BYTES
        self._idle: queue.SimpleQueue[tuple[Buffer, list[Any]]] = queue.SimpleQueue()
        for buffer in buffers:
            # A target runs from its slot to the buffer's end, and the library reshapes it for each
            # image. It is one pixel wide because a narrower image would keep its row stride.
            # Wrapped on another stream, it would cost a synchronisation per image.
            with buffer.current():
                rests = (buffer.array[slot * SLOT_BYTES :] for slot in range(self._slots))
                columns = [rest[: rest.size // 3 * 3].reshape(-1, 1, 3) for rest in rests]
                self._idle.put((buffer, nvimgcodec.as_images(columns, cuda_stream=buffer.stream)))

    def measure(self, path: Path, file_format: str, tick: parallel.Tick) -> Totals:
        """The sums of a local shard. `BadFile` means that the CPU must look at its images."""
        return self.add_up(images_of(path, file_format), tick)

    def add_up(self, jpegs: Iterable[View], tick: parallel.Tick) -> Totals:
        totals, batches = Totals(), self._batches(jpegs)
        with futures.ThreadPoolExecutor(1) as preparing:
            upcoming = preparing.submit(next, batches, None)
            while batch := upcoming.result():
                upcoming, before = preparing.submit(next, batches, None), totals.images
                for jpeg, pixels, row in zip(
                    batch.jpegs, batch.pixels, self._decode(batch), strict=True
                ):
                    # The JPEG engine has been seen to skip images and report success.
                    if any(row):
                        totals.add_image(ImageSums(pixels, row[:3], row[3:]))
                    else:
                        batch.refused.append(jpeg)
                for jpeg in batch.refused:
                    totals.add_image(_on_the_cpu(jpeg))
                    totals.cpu_fallbacks += 1
                tick(totals.images - before)
        return totals

    def _batches(self, jpegs: Iterable[View]) -> Iterator[_Batch]:
        batch, slot, size = _Batch(), 0, 0
        for jpeg in jpegs:
            try:
                stream = self._parse(jpeg)
                pixels = stream.width * stream.height
            except RuntimeError:
                pixels = 0
            slots = -(-3 * pixels // SLOT_BYTES)
            fits = 0 < slots <= self._slots and (self.takes_rgb_coded or not _is_rgb_coded(jpeg))
            full = len(batch.jpegs) == BATCH_IMAGES or size > _BATCH_JPEG_BYTES
            if full or (fits and slot + slots > self._slots):
                yield batch
                batch, slot, size = _Batch(), 0, 0
            size += jpeg.size
            if fits:
                batch.jpegs.append(jpeg)
                batch.streams.append(stream)
                batch.slots.append(slot)
                batch.pixels.append(pixels)
                slot += slots
            else:
                batch.refused.append(jpeg)
        yield batch

    def _decode(self, batch: _Batch) -> list[list[int]]:
        """Each image's row of sums. That of an image that failed is empty."""
        if not batch.jpegs:
            return []
        starts = [slot * SLOT_BYTES for slot in batch.slots]
        buffer, targets = self._idle.get()
        try:
            with buffer.current():
                buffer.zero(starts[-1] + 3 * batch.pixels[-1])
                with self._decoding:
                    decoded = self._decoder.decode(
                        batch.streams,
                        images=[targets[slot] for slot in batch.slots],
                        params=self._params,
                        cuda_stream=buffer.stream,
                    )
                rows = buffer.sums(starts, batch.pixels)
        finally:
            self._idle.put((buffer, targets))
        return [[] if image is None else row for image, row in zip(decoded, rows, strict=True)]


def _is_rgb_coded(jpeg: View) -> bool:
    if jpeg[6:11].tobytes() == b"JFIF\0":  # Nearly all have this marker, and it means YCbCr.
        return False
    try:
        return bool(simplejpeg.decode_jpeg_header(jpeg)[2] == "RGB")
    except (ValueError, KeyError):
        return True  # The CPU will tell.


def _on_the_cpu(jpeg: View) -> ImageSums:
    warnings: list[str] = []
    sums = image_sums(jpeg.tobytes(), warnings)
    if warnings:
        raise BadFile(warnings[0])
    return sums
