"""How far a job is: a bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Callable

from tqdm import tqdm

# A task calls this with the units it has just done. It raises when the task must stop.
Tick = Callable[[int], None]

SECONDS_PER_LINE = 30.0


class Progress:
    """A short job shows nothing at all."""

    def __init__(self, title: str, total: int, unit: str = " images") -> None:
        self.title, self._total, self._unit = title, total, unit
        self._began = self._last_line = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            self._bar = tqdm(desc=title, total=total, unit=unit, unit_scale=True, delay=0.5)

    def show(self, done: int) -> None:
        now = time.monotonic()
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif now - self._last_line >= SECONDS_PER_LINE:
            self._last_line = now
            rate = done / (now - self._began)
            left = tqdm.format_interval(max(self._total - done, 0) / rate) if rate else "?"
            count = f"{done:,} of {self._total:,}{self._unit}"
            print(f"{self.title}: {count}, {rate:,.0f} a second, {left} left", file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
