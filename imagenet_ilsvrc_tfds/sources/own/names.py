"""What the names of files and folders suggest. Splits have a module of their own.

`NO_CLASS` and `UNLABELLED` decide. A match of another is a reason to stop and ask, or explains
images that have no label.
"""

import posixpath
import re
from collections.abc import Collection

# Folders that hold images, and say nothing of their class.
NO_CLASS = re.compile(
    r"(?i)((train(ing)?|val(id(ation)?)?|test(ing)?|all|jpeg)[_ -]?)?(images|imgs?)|unlabell?ed"
)
UNLABELLED = re.compile(r"(?i)(^|/)unlabell?ed/")

# What people, tools and spreadsheets write where an image has no class.
_NO_LABEL = (
    r"not?[\W_]?(label(l?ed|s)?|class)|to[\W_]?(do|sort|label|review|check)"
    r"|un(sorted|classified|label(l?ed)?.*|categori[sz]ed|assigned|annotated|defined|tagged)"
    r"|n/a|nan|null|#(n/?[av]|[a-z/0]+[!?])"
)
NO_LABEL = re.compile(f"(?i){_NO_LABEL}")
# Folders that people and tools put beside a dataset, or beside its classes.
ASIDE = re.compile(
    r"(?i)(.*[\W_])?(example|sample|preview|doc|asset|extra|eval|holdout|pred|prediction|figure"
    r"|plot|screenshot|visuali[sz]ation|output|result|thumbnail|thumb|backup|duplicate|te?mp)s?"
    r"|.+[\W_](old|bak|copy)"
    r"|readme.*|reject(ed|s)|discard(ed)?|augmented|(new|untitled)[\W_]folder.*|[_@]+[a-z].+"
    r"|runs|masks|labels|segmentations?|ground[\W_]?truths?"
    rf"|{_NO_LABEL}"
)
# Folders that people cut a large dataset into.
CHUNK = re.compile(r"(?i).*(part|batch|images?|chunk|fold|shard)[\W_]*\d+")


def are_chunks(folders: Collection[str]) -> bool:
    return len(folders) > 1 and all(map(CHUNK.fullmatch, folders))


def _any_word(words: str) -> re.Pattern[str]:
    """A pattern to search a name for."""
    return re.compile(rf"(?i)(?<![a-z])({words})s?(?![a-z])")


MASK = _any_word(
    r"mask|seg|segm[a-z]*|gt|[a-z]*truth|label|annotation|(tri)?map|manual|depth|disparity"
)
# What `ann_v2` and `ann (1)` have beyond `ann`.
VERSION = re.compile(r"(?i)[\W_]*(v\d+|new|final|fixed|corrected|updated|\(\d+\))(?=\.\w+$)")
PREDICTIONS = re.compile(r"(?i)submission|predict|(?<![a-z])preds?(?![a-z])")
_OLD = "old|backup|bak|copy|te?mp"
_DROPPED = "excluded?|ignored?|skip(ped)?|removed?|duplicate"
_FAULTY = "blacklist|bad|wrong|corrupt(ed)?"
SUPERSEDED = _any_word(f"{_OLD}|{_DROPPED}")
EXCLUSIONS = _any_word(f"{_DROPPED}|{_FAULTY}")  # A list of images to leave out.
# `val_old.txt` and `bad_train.txt` are not the lists that the rest of their names say.
LEFTOVER = _any_word(f"{_OLD}|{_DROPPED}|{_FAULTY}|not|missing|error|result")


def is_leftover(path: str, top: str) -> bool:
    """By the part of a file's path that it does not share with the images, which lie in `top`."""
    shared = posixpath.commonpath([path, top])
    return bool(LEFTOVER.search(path.removeprefix(shared)))
