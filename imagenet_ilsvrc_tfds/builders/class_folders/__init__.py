"""`class_folders`: a user's own images, with one class each."""
