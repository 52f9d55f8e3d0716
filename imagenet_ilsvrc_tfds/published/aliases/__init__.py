"""A dataset under the name of one of TFDS's own, for scripts that ask TFDS for that."""
