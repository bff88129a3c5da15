"""What every scenario works with."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender

SOURCES = Path(__file__).with_name("sources")
PEERS = ("ccache", "sccache")


@dataclass
class Workbench:
    contenders: list[Contender]
    scratch: Path
    build: Path
    cutlass: Path
    rounds: int

    def only(self, *names: str) -> list[Contender]:
        return [contender for contender in self.contenders if contender.name in names]

    def checkout(self, name: str = "checkout") -> Path:
        """A fresh copy of the sources."""
        directory = self.scratch / name
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(SOURCES, directory)
        time.sleep(1.1)  # ccache does not trust a header that is younger
        return directory

    def command(self, source: str, architectures: tuple[int, ...] = (80,)) -> list[str]:
        argv = [str(shutil.which("nvcc")), "-O2", "-std=c++17"]
        if source == "gemm.cu":
            argv += [f"-I{self.cutlass}/include", "--expt-relaxed-constexpr"]
        for number in architectures:
            argv += ["-gencode", f"arch=compute_{number},code=sm_{number}"]
        return [*argv, "-c", source, "-o", "out.o"]

    def empty_caches(self) -> None:
        for contender in self.contenders:
            contender.empty()


def interleaved(contenders: list[Contender], rounds: int) -> Iterator[Contender]:
    """Every other round is in reverse, so that nobody always runs first."""
    for number in range(rounds):
        yield from contenders if number % 2 == 0 else reversed(contenders)
