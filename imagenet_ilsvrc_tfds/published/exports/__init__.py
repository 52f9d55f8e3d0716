"""Files for trainers that do not read TFDS."""
