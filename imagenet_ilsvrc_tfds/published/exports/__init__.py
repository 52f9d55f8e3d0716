"""Files for trainers that do not read TFDS. One module per schema."""
