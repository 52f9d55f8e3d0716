"""ImageNet as others have repacked it. Each form has a `find`, and a row in layouts.py."""
