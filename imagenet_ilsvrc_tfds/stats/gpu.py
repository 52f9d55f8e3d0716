"""Adds up a finished shard on the GPU."""

from pathlib import Path

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.images import codec, jpeg
from imagenet_ilsvrc_tfds.records import example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats import cpu
from imagenet_ilsvrc_tfds.stats.decoder import Decoder, Jpeg
from imagenet_ilsvrc_tfds.stats.sums import Totals


class GpuDecoder:
    def __init__(self, decoder: Decoder) -> None:
        self.name, self._decoder = decoder.name, decoder

    def measure(self, path: Path, file_format: str, tick: parallel.Tick) -> Totals:
        totals = Totals()
        for record in FILE_FORMATS[file_format].read(path):
            (data,) = example.decode(record)["image"]
            header = jpeg.read_header(data)
            (sums,) = self._decoder.sums([Jpeg("", data, header.width, header.height)])
            if sums is None:
                warnings: list[str] = []
                sums = cpu.pixel_sums(codec.decode_jpeg(data, warnings))
                if warnings:
                    raise BadFile(warnings[0], str(path))
                totals.cpu_fallbacks += 1
            totals.add_image(sums)
            tick(1)
        return totals
