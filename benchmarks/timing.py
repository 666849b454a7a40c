"""Timing and reporting, alike in every benchmark."""

import time
from collections.abc import Callable, Sequence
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
