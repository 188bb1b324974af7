"""Samples, and the ratios of their medians."""

import contextlib
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
GPUSTACK = Path(sys.executable).with_name("gpustack")
DEADLINE = 30 * 60
_MEMORY_SECONDS = 0.25
_METER = Path(__file__).with_name("meter.py")


@dataclass(frozen=True)
class Ratio:
    work: str
    against: str
    ours: float
    theirs: float
    most: float | None = None
    unit: str = "s"

    @property
    def missed(self) -> bool:
        return self.most is not None and self.ours > self.most * self.theirs

    def __str__(self) -> str:
        rounded = (float(f"{each:.3g}") for each in (self.ours, self.theirs))
        medians = ", ".join(f"{each:,g} {self.unit}" for each in rounded)
        target = "" if self.most is None else f"{self.most:g}{', missed' * self.missed}"
        cells = (self.work, self.against, medians, f"{self.ours / self.theirs:.2f}", target)
        return f"| {' | '.join(cells)} |"


class Samples:
    """Measurements by name. Take the contenders in turn, so that a slow minute hits them all."""

    def __init__(self) -> None:
        self._values: dict[str, list[float]] = defaultdict(list)

    def __getitem__(self, name: str) -> float:
        return statistics.median(self._values[name])

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._add_time(name, time.perf_counter() - start)

    @contextlib.contextmanager
    def memory(self, name: str, folder: Path) -> Iterator[None]:
        """Samples as `name MB` the peak of all processes that work in the folder, added up."""
        over, totals = threading.Event(), [0]

        def watch() -> None:
            while not over.wait(_MEMORY_SECONDS):
                found = (each.info for each in psutil.process_iter(["cwd", "memory_info"]))
                totals.append(sum(e["memory_info"].rss for e in found if e["cwd"] == str(folder)))

        threading.Thread(target=watch, daemon=True).start()
        yield
        over.set()
        self._values[f"{name} MB"].append(max(totals) / 1e6)

    def run(self, name: str, command: Sequence[str | Path]) -> None:
        """Samples a command's time as `name`, and its peak memory as `name MB`."""
        metered = [sys.executable, "-I", _METER, str(DEADLINE), *command]
        done = subprocess.run(metered, cwd=ROOT, stdout=subprocess.PIPE, check=False)
        if done.returncode:
            sys.exit(f"error: {' '.join(map(str, command))} failed; run it to see why")
        seconds, megabytes = map(float, done.stdout.split())
        self._add_time(name, seconds)
        self._values[f"{name} MB"].append(megabytes)

    def _add_time(self, name: str, seconds: float) -> None:
        self._values[name].append(seconds)
        if seconds > 2:
            print(f"{name}: {seconds:.1f} s", file=sys.stderr, flush=True)
