"""Speed against the peers and against the machine. See `python -m benchmarks.speed --help`."""
