"""What the names of files and folders suggest. Splits have a module of their own.

Only `NO_CLASS` decides anything. A match of the others is a reason to stop and ask.
"""

import posixpath
import re

# Folders that hold images, and say nothing of their class.
NO_CLASS = re.compile(
    r"(?i)((train(ing)?|val(id(ation)?)?|test(ing)?|all|jpeg)[_ -]?)?(images|imgs?)|unlabell?ed"
)
UNLABELLED = re.compile(r"(?i)(^|/)unlabell?ed/")

# Folders that people and tools put beside a dataset, or beside its classes.
ASIDE = re.compile(
    r"(?i)(.*[\W_])?(example|sample|preview|doc|asset|extra|eval|holdout|pred|prediction|figure"
    r"|plot|screenshot|visuali[sz]ation|output|result|thumbnail|thumb|backup|duplicate|te?mp)s?"
    r"|.+[\W_](old|bak|copy)"
    r"|readme.*|not?[\W_]?(label(l?ed|s)?|class)|un(sorted|classified|labell?ed.+)"
    r"|uncategori[sz]ed|to[\W_]?(do|sort|label)|reject(ed|s)|discard(ed)?"
    r"|runs|masks|labels|segmentations?|ground[\W_]?truths?"
)
# Folders that people cut a large dataset into.
CHUNK = re.compile(r"(?i).*(part|batch|images?|chunk|fold|shard)[\W_]*\d+")


def _any_word(words: str) -> re.Pattern[str]:
    """A pattern to search a name for."""
    return re.compile(rf"(?i)(?<![a-z])({words})s?(?![a-z])")


MASK = _any_word(r"mask|seg|segm[a-z]*|gt|[a-z]*truth|label|annotation|(tri)?map|manual")
PREDICTIONS = re.compile(r"(?i)submission|predict|(?<![a-z])preds?(?![a-z])")
_SUPERSEDED = "old|backup|bak|copy|te?mp|excluded?|ignored?|skip(ped)?|removed?|duplicate"
SUPERSEDED = _any_word(_SUPERSEDED)
# `val_old.txt` and `bad_train.txt` are not the lists that the rest of their names say.
LEFTOVER = _any_word(f"{_SUPERSEDED}|blacklist|not|bad|wrong|missing|error|corrupt(ed)?|result")


def is_leftover(path: str, top: str) -> bool:
    """By the part of a file's path that it does not share with the images, which lie in `top`."""
    shared = posixpath.commonpath([path, top])
    return bool(LEFTOVER.search(path.removeprefix(shared)))
