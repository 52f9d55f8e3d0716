"""Boxes on a picture, and one module per annotation format."""
