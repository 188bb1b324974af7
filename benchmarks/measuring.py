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
from os import wait4, waitstatus_to_exitcode
from pathlib import Path

ROOT = Path(__file__).parent.parent
GPUSTACK = Path(sys.executable).with_name("gpustack")
DEADLINE = 30 * 60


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
        medians = f"{self.ours:.3g} {self.unit}, {self.theirs:.3g} {self.unit}"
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
        self._values[name].append(seconds := time.perf_counter() - start)
        if seconds > 2:
            print(f"{name}: {seconds:.1f} s", file=sys.stderr, flush=True)

    def run(self, name: str, command: Sequence[str | Path]) -> None:
        """Samples a command's time as `name`, and its peak memory as `name MB`."""
        with self.timing(name):
            process = subprocess.Popen(
                command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            deadline = threading.Timer(DEADLINE, process.kill)
            deadline.start()
            try:
                _, status, usage = wait4(process.pid, 0)
            finally:
                deadline.cancel()
        process.returncode = waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"error: {' '.join(map(str, command))} failed; run it to see why")
        self._values[f"{name} MB"].append(usage.ru_maxrss * 1024 / 1e6)
