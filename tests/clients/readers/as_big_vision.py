"""DATA_DIR: asks TFDS for splits as big_vision's `vit_s16_i1k` does. Prints what it gets."""

import hashlib
import json
import sys

import numpy as np
import tensorflow_datasets as tfds

WANTED = {
    "imagenet2012": ["train[:99%]", "train[99%:]", "train[:2%]", "validation"],
    "imagenet2012_real": ["validation"],
    "imagenet2012_subset/10pct": ["train"],
    **{f"imagenet_{name}": ["test"] for name in ("v2", "a", "r", "sketch")},
}

found = {}
for name, splits in WANTED.items():
    builder = tfds.builder(name, data_dir=sys.argv[1])
    for split in splits:
        examples = builder.as_dataset(
            split=tfds.even_splits(split, 1)[0],
            read_config=tfds.ReadConfig(skip_prefetch=True, try_autocache=False, add_tfds_id=True),
            decoders={"image": tfds.decode.SkipDecoding()},
        )
        found[f"{name} {split}"] = [
            {
                key: hashlib.sha1(value).hexdigest()
                if isinstance(value, bytes)
                else np.array(value).tolist()
                for key, value in example.items()
            }
            for example in tfds.as_numpy(examples)
        ]
        assert len(found[f"{name} {split}"]) == builder.info.splits[split].num_examples
print(json.dumps(found))
