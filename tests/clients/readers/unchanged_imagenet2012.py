"""DATA_DIR: a script that was written for TFDS's own `imagenet2012`. Prints what it gets."""

import hashlib
import json
import sys

import tensorflow_datasets as tfds

found = {}
for name in ("imagenet2012:5.*.*", "imagenet2012:5.1.0"):
    slices = ["train[:10%]", "train[500:520]+validation[-3:]", "validation"]
    parts, info = tfds.load(
        name,
        split=slices,
        data_dir=sys.argv[1],
        decoders={"image": tfds.decode.SkipDecoding()},
        with_info=True,
    )
    found[name] = {
        "info": [info.full_name, repr(info.features), info.supervised_keys],
        "names": info.features["label"].names,
        "sizes": {str(split): some.num_examples for split, some in info.splits.items()},
        **{
            chosen: [
                [
                    sorted(e),
                    e["file_name"].decode(),
                    int(e["label"]),
                    hashlib.sha1(e["image"]).hexdigest(),
                ]
                for e in tfds.as_numpy(part)
            ]
            for chosen, part in zip(slices, parts, strict=True)
        },
    }
print(json.dumps(found))
