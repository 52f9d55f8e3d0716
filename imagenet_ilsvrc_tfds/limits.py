"""The largest inputs that are accepted."""

IMAGE_BYTES = 256 << 20
# A Parquet row group may have IMAGE_BYTES, and this much more for each of its rows.
PARQUET_ROW_BYTES = 512 << 10
IMAGE_PIXELS = 256_000_000
ANNOTATION_BYTES = 64 << 20
COCO_BYTES = 1 << 30
# Without a file of names, every number up to the highest one used is a class.
UNNAMED_CLASSES = 100_000
# The real train_cls.txt has 43 MB.
LIST_BYTES = 256 << 20
# TensorFlow refuses to decode a JPEG with this many samples (pixels times channels) or more.
TENSORFLOW_SAMPLES = 1 << 29
