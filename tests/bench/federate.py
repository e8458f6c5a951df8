#!/usr/bin/env python3
"""Times 20 transfers of an application over `fmsim federate`, for the table in docs/network-federate.md.

The goal is 50 ms beyond start-up. Needs a quiet machine.
"""
import argparse
import ctypes
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
SCENARIO = "defaults: {link: {rate: 10Gbps, delay: 1us}}\ntopology: {generator: fat-tree, k: 4}\n"
TRANSFERS = 20
NEVER = 2**63 - 1
# The bytes of a transfer, and the picoseconds from its arrival to the next one's start.
WORKLOADS = {"chained": (1_000_000, 0), "sparse": (1_000_000, 250 * 10**9), "none": (0, 0)}


def be_application(build: pathlib.Path, workload: str) -> None:
    """Prints the seconds from the first start to the last arrival."""
    library = ctypes.CDLL(str(build / "libfmsim.so"))
    library.fmsim_last_error.restype = ctypes.c_char_p

    def call(name: str, *arguments: object) -> None:
        if getattr(library, f"fmsim_{name}")(*arguments) != 0:
            sys.exit(library.fmsim_last_error().decode())

    federate, network, now = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int64()
    size, gap = WORKLOADS[workload]
    call("federate_join", b"application", 0, ctypes.byref(federate))
    call("transfers_open", federate, ctypes.byref(network))
    began = time.perf_counter()
    for number in range(TRANSFERS if size else 0):
        call("federate_advance", federate, ctypes.c_int64(now.value + gap), ctypes.byref(now))
        ends = (f"h{hop * 5 % 16}".encode() for hop in (number, number + 1))
        call("transfers_start", network, *ends, ctypes.c_uint64(size), ctypes.c_uint64(number))
        call("federate_advance", federate, ctypes.c_int64(NEVER), ctypes.byref(now))
        if not library.fmsim_transfers_next(network, None):
            sys.exit("a transfer has not arrived")
    print(time.perf_counter() - began)
    call("federate_leave", federate, None)


def launch(build: pathlib.Path, folder: str, workload: str, ranks: int, transport: str) -> tuple[float, float]:
    """The seconds that the application measured, and those of the whole launch."""
    application = [sys.executable, str(pathlib.Path(__file__).resolve()), f"--build={build}", f"--be={workload}"]
    network = ["-n", str(ranks), "fmsim", "federate", "net.yaml", "-q", "--out", "out", "--force"]
    command = [str(build / "fmsim"), "launch", "--transport", transport, "--", *application, ":", *network]
    began = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return float(printed), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--transport", default="shm")
    parser.add_argument("--be", choices=WORKLOADS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if arguments.be:
        return be_application(build, arguments.be)
    print("| Network's ranks | Chained, ms | Sparse, ms | Whole launch, ms: chained | Sparse | No transfer |")
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "net.yaml").write_text(SCENARIO)
        for ranks in 1, 2, 3:
            runs = [[launch(build, folder, workload, ranks, arguments.transport) for workload in WORKLOADS]
                    for _ in range(arguments.repeats)]
            inner, whole = ([f"{1e3 * statistics.median(run[which] for run in column):.0f}" for column in zip(*runs)]
                            for which in (0, 1))
            print("|", " | ".join([str(ranks), *inner[:2], *whole]), "|")


if __name__ == "__main__":
    main()
