"""Cells of a CSV file that a spreadsheet would change, and numbers as spreadsheets write them."""

import math
import re
from collections.abc import Iterable

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet takes for a formula, a number, a date, a time or a truth value.
_NO_TEXT = re.compile(
    rf"(?is)[=+\-@\s].*|[$€£(]?[.,]?\d[\d\s.,:/%$€£)+-]*(e[+-]?\d+|[ap]m)?|true|false|#[a-z/0]+[!?]?"
    rf"|{_MONTH}[ ./-]?\d[\d ,./-]*|\d+[ ./-]*{_MONTH}[\d ./-]*"
)
_PLAIN_NUMBER = re.compile(r"0|[1-9]\d{0,10}")  # It comes back as it was.
# As people type them, and as spreadsheets write their truth values in some languages.
_YES = ("true", "t", "yes", "y", "x", "ja", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
_NO = ("false", "f", "no", "n", "nein", "falsch", "faux", "falso")


def protected(cell: str) -> str:
    """`=dog` and `007` get an apostrophe before them, and so stay text."""
    return f"'{cell}" if _is_at_risk(cell) else cell


def restored(cell: str) -> str:
    """The reverse of `protected`. Some spreadsheets have taken the apostrophe off already."""
    return cell[1:] if cell.startswith("'") and _is_at_risk(cell[1:]) else cell


def _is_at_risk(cell: str) -> bool:
    bare = cell.lstrip("'")
    return bool(_NO_TEXT.fullmatch(bare)) and not _PLAIN_NUMBER.fullmatch(bare)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether a table's numbers are written as `12,5`.

    `1,250` alone might be over a thousand, and so might `1.250` beside `12,5`. Neither counts.
    """
    is_shown = False
    for cell in cells:
        if "." in cell:
            return False
        if "," in cell and not re.fullmatch(r"[1-9],\d{3}", cell):
            is_shown = True
    return is_shown


def number(cell: str, *, decimal_comma: bool) -> float:
    """NaN if it is none."""
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return math.nan


def yes_or_no(column: Iterable[str]) -> dict[str, bool]:
    """The meaning of each cell that has one. Where only the yeses are marked, empty means no."""
    cells = set(column)
    meanings = {}
    for cell in cells:
        if flag(cell) or cell.lower() in _YES:
            meanings[cell] = True
        elif flag(cell) is False or cell.lower() in _NO:
            meanings[cell] = False
    if all(meanings.values()):
        meanings[""] = False
    return meanings


def flag(cell: str) -> bool | None:
    """For 0 and 1, however they are written. None for anything else."""
    return {0.0: False, 1.0: True}.get(number(cell, decimal_comma=True))
