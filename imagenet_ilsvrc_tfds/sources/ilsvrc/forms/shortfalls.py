"""What a dataset of ours has lost by the options that it was built with."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from imagenet_ilsvrc_tfds.errors import counted, in_short
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import THINNING, Losses

Options = Mapping[str, Any]  # As the metadata stores them. Those of older releases lack some.


def losses(metadata: Mapping[str, Any], splits: Collection[str], chosen: Collection[str]) -> Losses:
    """Against the download. `chosen` are the classes that are wanted, if not all are."""
    stored, notes = metadata["options"], metadata["notes"]
    altered = None
    if stored["resize"]:
        altered = f"its images were {'cropped' if stored.get('crop') else 'shrunk'}"

    lacking = []
    if stored.get("max_examples_per_split"):
        lacking.append("it is a trial, made with max_examples_per_split")
    if stored["blacklist"] and "validation" in splits:
        lacking.append("the blacklisted validation images were left out")
    if stored["classes"] and not chosen:
        lacking.append(f"it has only {counted(len(stored['classes']), 'class')}")
    for option in filter(stored.get, THINNING):
        lacking.append(f"images were left out by the option {option}")
    if skipped := notes.get("skipped"):
        lacking.append(f"{counted(len(skipped), 'unusable image')} had to be skipped")
    return Losses(altered, lacking, [note["name"] for note in notes.get("repaired", ())])


def of_options(stored: Options, asked: Options, splits: Collection[str], skipped: int) -> list[str]:
    """A line for each option of a new build that it cannot serve."""
    lines = []
    if stored.get("max_examples_per_split"):
        lines.append("it is a trial, made with max_examples_per_split")
    if of_pixels := _of_pixels(stored, asked):
        lines.append(of_pixels)
    lines += _of_images_left_out(stored, asked, splits, skipped)
    if any(map(stored.get, THINNING)):
        for option in _options_that_chose(stored, asked, splits):
            if _differs(option, stored, asked):
                lines.append(
                    f"images to choose from were left out: {option} must stay {stored.get(option)}"
                )
    return lines


def _of_pixels(stored: Options, asked: Options) -> str | None:
    if stored.get("crop"):
        if any(_differs(option, stored, asked) for option in ("crop", "resize", "encoding")):
            return "its images were cropped: crop, resize and encoding must stay as they are"
    elif stored["resize"] and asked["crop"]:
        return "its images were shrunk, and a crop must be made from the originals"
    if _exceeds("resize", stored, asked):
        return f"its images were shrunk: resize can be {stored['resize']} at most"
    keeps_size = stored["resize"] and not _differs("resize", stored, asked)
    if keeps_size and _differs("quality", stored, asked):
        return (
            f"its images were shrunk at quality {stored['quality']}: give that, or a lower resize"
        )
    return None


def _of_images_left_out(
    stored: Options, asked: Options, splits: Collection[str], skipped: int
) -> Iterator[str]:
    if stored["classes"]:
        has_those_asked = asked["classes"] and set(asked["classes"]) <= set(stored["classes"])
        if not has_those_asked:
            yield (
                "other classes were left out: classes must be among its label.labels.txt "
                f"({in_short(stored['classes'], 5)})"
            )
    if stored["blacklist"] and not asked["blacklist"] and "validation" in splits:
        yield "the blacklisted validation images were left out: blacklist must stay on"
    if skipped and asked["on_bad_image"] != "skip":
        yield f"{skipped:,} unusable images were left out: on_bad_image must be skip"
    if _exceeds("max_per_class", stored, asked):
        yield f"images were left out: max_per_class can be {stored['max_per_class']} at most"
    for option in "images", "exclude":
        if stored.get(option) and _differs(option, stored, asked):
            yield f"images were left out by a list: {option} must be that same list"


def _options_that_chose(stored: Options, asked: Options, splits: Collection[str]) -> list[str]:
    """Which images these options choose depends on those that are gone, so they cannot change."""
    options = {"fraction"}
    if "test" in splits or asked["test_size"] != 0:
        options |= {"seed", "test_size", "classes"}
    if "test" in splits or stored["max_per_class"] or stored.get("fraction"):
        options |= {"seed", "images"}
    return sorted(options)


def _differs(option: str, stored: Options, asked: Options) -> bool:
    before_it_existed = "jpeg" if option == "encoding" else None
    return bool(stored.get(option, before_it_existed) != asked.get(option))


def _exceeds(option: str, stored: Options, asked: Options) -> bool:
    """For a limit, where None is no limit."""
    return bool((asked[option] or math.inf) > (stored.get(option) or math.inf))
