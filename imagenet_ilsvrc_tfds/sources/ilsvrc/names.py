"""What a name says: that of an image for certain, and that of a folder or an archive as a hint."""

import re

from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID

match_image = re.compile(
    r"(?:.*[/\\])?(?P<stem>(?P<wnid>n\d{8})_[^\W_]+|ILSVRC2012_(?P<split>val|test)_\d{8})"
    r"(?:_(?P<appended>n\d{8}))?(?:\.\w+)?",  # Hugging Face appends the WNID.
    re.ASCII,
).fullmatch
# Other tasks and years have images with ILSVRC's names too. So have sets such as ImageNet-C, and
# what we write ourselves.
is_something_else = re.compile(
    r"(?i)(?!.*images).*(devkit|bbox|annotation).*"
    r"|.*(_t3\b|2[12]k|(winter|fall)\d\d|ilsvrc201[01]).*"
    r"|image_?-?net[-_]?([acopr]|v2|sketch)([-_.].*)?|(tiny|stylized)[-_]?imagenet.*"
    r"|(.*[-_])?(det|vid)([-_.].*)?"
    r"|models--.*|.*\.(pth\.tar|csv\.zip|incomplete)"
    r"|imagenet_ilsvrc|imagenet_eval|.*\.(unfinished|before-overwrite)"
).fullmatch
mentions_imagenet = re.compile(r"(?i)ilsvrc|image_?-?net|kaggle|cls-loc").search

_SPLIT_IN_IMAGE_NAME = {None: "train", "val": "validation", "test": "unlabelled"}
_SPLIT_WORDS = {
    "train": r"train(ing)?",
    "validation": r"val|valid|validation|eval",
    "test": r"test(ing)?",
    "unlabelled": r"unlabelled",
}


def split_of_image(path: str) -> str | None:
    """None unless the image has one of ILSVRC's names."""
    found = match_image(path)
    return _SPLIT_IN_IMAGE_NAME[found["split"]] if found else None


def split_mentioned(name: str) -> str | None:
    """`imagenet-val.zip` gives validation. `interval.zip` and `train_val.zip` give None."""
    mentioned = []
    for split, words in _SPLIT_WORDS.items():
        if re.search(rf"(?i)(?<![a-z])({words})(set|data|images)?(?![a-z])", name):
            mentioned.append(split)
    return mentioned[0] if len(mentioned) == 1 else None


def is_class_tar(name: str) -> bool:
    return name.endswith(".tar") and bool(WNID.fullmatch(name[:-4]))
