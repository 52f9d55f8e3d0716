"""A user's own images: class folders, and labelled boxes."""
