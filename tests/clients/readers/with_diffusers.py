"""The largest difference between stored latents and diffusers' own, of crops made with Pillow."""

import json
import sys

import diffusers
import numpy as np
import torch

model, recipe, saved = sys.argv[1:]
vae, arrays = diffusers.AutoencoderKL.from_pretrained(model), np.load(saved)
differences = []
for crop, stored in zip(arrays["crops"], arrays["moments"], strict=True):
    levels = torch.tensor(crop).permute(2, 0, 1)[None].float()
    with torch.no_grad():
        latent = vae.encode(levels / 255 if recipe == "edm2" else levels / 127.5 - 1).latent_dist
    differences.append(np.abs(torch.cat([latent.mean[0], latent.std[0]]).numpy() - stored).max())
print(json.dumps(float(max(differences))))
