"""Timing and reporting, alike in every benchmark."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any


def best_time(call: Callable[[], Any], repeats: int = 5, budget: float = 3.0) -> tuple[float, Any]:
    """The least seconds of up to `repeats` calls, and a result. Stops after `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def resident_mb(field: str = "VmRSS") -> float:
    """This process's memory now, or its peak ("VmHWM"). Linux only."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def peak_above_now(call: Callable[[], Any]) -> tuple[float, Any]:
    """The most MB that the call adds to this process, and its result."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, result = resident_mb(), call()
    return resident_mb("VmHWM") - before, result
