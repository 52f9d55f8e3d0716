"""A dataset's images as the latents of a VAE. Only vae.py imports torch, in its own process."""
