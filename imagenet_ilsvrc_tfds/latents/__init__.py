"""A dataset's images as the latents of a VAE. Only serving.py imports torch, in its own process."""
