"""`labelled_boxes`: a user's own images, with boxes."""
