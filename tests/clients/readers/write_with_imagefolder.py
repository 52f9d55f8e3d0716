"""Loads a folder with Hugging Face's `imagefolder`, which leaves a cache, and saves it to disk.

write_with_imagefolder.py FOLDER OUT
"""

import os
import sys

folder, out = sys.argv[1:]
os.environ |= {"HF_HOME": f"{out}/home", "HF_HUB_OFFLINE": "1"}

import datasets  # noqa: E402  It reads those variables when it is imported.

loaded = datasets.load_dataset("imagefolder", data_dir=folder, cache_dir=f"{out}/cache")
loaded.save_to_disk(f"{out}/saved", num_shards=dict.fromkeys(loaded, 2))
