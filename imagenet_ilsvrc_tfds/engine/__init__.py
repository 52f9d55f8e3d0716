"""From a catalog to published shards. Nothing here knows of TFDS."""
