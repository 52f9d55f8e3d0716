"""ImageNet, in every form of download."""
