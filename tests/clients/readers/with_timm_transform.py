"""MODEL BATCHES PHOTOS: holds saved batches against timm's own transform of the photographs."""

import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

name, batches, photos = sys.argv[1:]
model = timm.create_model(name, pretrained=True).eval()
config = timm.data.resolve_model_data_config(model)
transform = timm.data.create_transform(**config)
saved = np.load(batches)
ours = torch.tensor(saved["images"]).permute(0, 3, 1, 2)
theirs = torch.stack(
    [transform(Image.open(Path(photos, n)).convert("RGB")) for n in saved["names"]]
)
levels = (ours - theirs).abs() * 255 * torch.tensor(config["std"])[:, None, None]
with torch.inference_mode():
    same = model(ours).argmax(1) == model(theirs).argmax(1)
print(json.dumps({"config": config, "same": int(same.sum()), "levels": float(levels.mean())}))
