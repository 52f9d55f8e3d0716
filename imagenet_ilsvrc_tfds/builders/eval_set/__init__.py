"""Test sets in ImageNet's classes: ImageNet-V2, -A, -R, -Sketch and their like."""
