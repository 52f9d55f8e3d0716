"""EXAMPLES DATA_DIR DATASET: prints what two epochs of examples/torch_loader.py give."""

import json
import sys

examples, data_dir, name = sys.argv[1:]
sys.path.insert(0, examples)

from torch_loader import training_loader  # noqa: E402

loader = training_loader(name, data_dir, batch_size=8, workers=2)
epochs = [[(list(x.shape), y.tolist()) for x, y in loader] for _ in range(2)]
records = [
    {"name": e["name"].decode(), "label": int(e["label"]), "pixels": e["image"].tolist()}
    for e in loader.dataset.source
]
print(json.dumps({"epochs": epochs, "records": records, "tensorflow": "tensorflow" in sys.modules}))
