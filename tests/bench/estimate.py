#!/usr/bin/env python3
"""Estimates a cold build with remote workers, from `cachecc report --trace` of a local one."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

REMOTE = ("cicc", "ptxas", "verify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--cores", type=int, default=16, help="of the client")
    parser.add_argument("--scale", type=float, default=1, help="the project over the traced part")
    parser.add_argument("--trip", type=float, default=0.1, help="seconds added to a remote step")
    options = parser.parse_args()

    local = remote = 0.0
    chains: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for event in json.loads(options.trace.read_text())["traceEvents"]:
        if (seconds := event["args"].get("seconds without a cache")) is None:
            continue
        tool, _, architecture = event["name"].partition(" ")
        if tool in REMOTE:
            seconds += options.trip
            remote += seconds
        else:
            local += seconds
        chains[event["args"]["source"]][architecture.partition("_")[2]] += seconds
    # All of a file's local steps, and its slowest architecture.
    longest = max(parts.pop("", 0) + max(parts.values(), default=0) for parts in chains.values())
    local, remote = local * options.scale, remote * options.scale

    print(f"local steps {local:.0f} s, cicc and ptxas {remote:.0f} s, longest file {longest:.0f} s")
    print(f"no workers: {max((local + remote) / options.cores, longest):.0f} s")
    for workers in (16, 128, 1024):
        seconds, limit = max((remote / workers, "the workers"), (longest, "the longest file"),
                             (local / options.cores, "the client's cores"))
        print(f"{workers} workers: {seconds:.0f} s, limited by {limit}")


if __name__ == "__main__":
    main()
