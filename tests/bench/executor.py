"""The cost of sending steps to a Remote Execution service on loopback."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

from contenders import Contender, clean_environment
from results import Row
from workbench import Workbench, interleaved

ROUNDS = 20
STEPS = 2  # with -cubin, cicc and ptxas run one after the other, and nothing beside them


def helper_seconds(address: str) -> float:
    """The processor time of the cachecc-executor for that service."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if ((process / "exe").readlink().name == "cachecc-executor"
                    and (process / "ns/net").readlink() == Path("/proc/self/ns/net").readlink()
                    and address.encode() in (process / "environ").read_bytes()):
                user, system = (process / "stat").read_text().split()[13:15]
                return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    raise SystemExit("cachecc-executor is not running")


def counts_of(contender: Contender) -> dict[str, int]:
    text = subprocess.check_output([*contender.prefix, "stats", "--json", "--zero"],
                                   env={**clean_environment(), **contender.env})
    return dict(json.loads(text)["executor"])


def seconds_outside_execute(contender: Contender, trace: Path) -> float:
    """This worker does not time the tool, so a step's recorded cost is its whole Execute call."""
    subprocess.run([*contender.prefix, "report", "--trace", trace], check=True,
                   env={**clean_environment(), **contender.env}, stdout=subprocess.DEVNULL)
    return float(sum(event["dur"] / 1e6 - event["args"]["seconds without a cache"]
                     for event in json.loads(trace.read_text())["traceEvents"]
                     if event["name"].startswith(("cicc", "ptxas"))))


def trips(bench: Workbench) -> Iterator[Row]:
    if not (address := os.environ.get("TEST_EXECUTOR")):
        print("The scenario 'executor' needs tests/end_to_end/with-worker.", file=sys.stderr)
        return
    directory, local = bench.checkout(), replace(bench.only("cachecc")[0], name="local")
    remote = replace(local, name="cachecc", env={**local.env, "CACHECC_EXECUTOR": address})
    row = Row("light.cu to a cubin, with cicc and ptxas on the executor", ("local",))
    command = [word.replace("-c", "-cubin") if word == "-c" else word
               for word in bench.command("light.cu")]
    source = (directory / "light.cu").read_text()
    sent, received, outside, before = [], [], [], 0.0

    for number, contender in enumerate(interleaved([remote, local], ROUNDS + 3)):
        contender.empty()  # which also forgets that ptxas is too quick to be sent
        (directory / "light.cu").write_text(f"{source}__global__ void fresh{number}() {{}}\n")
        seconds = contender.time(command, directory)
        if number < 6:  # the tools are uploaded, and the server's code is compiled
            before = helper_seconds(address)
            continue
        row.add(contender.name, seconds)
        if contender is remote:
            counts = counts_of(contender)
            if counts["steps"] != STEPS:
                raise SystemExit(f"not all steps ran on the executor: {counts}")
            outside.append(seconds_outside_execute(contender, directory / "trace.json"))
            sent.append(counts["bytes_sent"])
            received.append(counts["bytes_received"])

    added = median(a - b for a, b in zip(row.samples["cachecc"], row.samples["local"])) / STEPS
    processor = (helper_seconds(address) - before) / ROUNDS / STEPS
    print(f"For each step: {added * 1000:.0f} ms added (target 100), of which"
          f" {median(outside) / STEPS * 1000:.0f} ms outside Execute; {processor * 1000:.0f} ms of"
          f" the helper's processor time; at most {max(sent) / STEPS / 1000:.0f} kB sent and"
          f" {max(received) / STEPS / 1000:.0f} kB received.", file=sys.stderr)
    yield row
