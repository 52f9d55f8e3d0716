"""`imagenet_ilsvrc`: the ILSVRC download, in every form."""
