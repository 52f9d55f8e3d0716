"""From a path to a catalog of entries. Nothing here imports TFDS."""
