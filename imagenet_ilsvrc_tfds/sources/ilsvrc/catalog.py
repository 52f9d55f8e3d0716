"""A catalog of ImageNet's images, which may have ReaL's labels."""

import dataclasses
import json

from imagenet_ilsvrc_tfds.engine.catalog import Catalog


@dataclasses.dataclass
class IlsvrcCatalog(Catalog):
    # ReaL's classes by image name, for the validation images that have any.
    real_labels: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    order_is_assumed: bool = False  # No name and no list says what some label numbers mean.
    # The splits that the source has as a real copy, and not as a sample. See completeness.py.
    real_splits: list[str] = dataclasses.field(default_factory=list)

    def real_labels_as_json(self) -> str:
        """In the catalog's own labels, without those of classes that it lacks."""
        labels, lists = self.labels, {}
        for name, wnids in self.real_labels.items():
            lists[name] = [labels[wnid] for wnid in wnids if wnid in labels]
        return json.dumps(lists)
