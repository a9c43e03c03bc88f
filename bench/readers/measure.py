"""Times one library's ways in this process, and prints a line of JSON for each."""

import argparse
import importlib
import json
import time
from pathlib import Path
from typing import NamedTuple

import torch

from readers.checking import Results
from readers.engine_load import EngineLoad
from readers.jobs import Files, Kind
from readers.ways import Way

# A fast way is repeated until this much time is spent, and the median counts.
REPEAT_SECONDS = 1.0


class Run(NamedTuple):
    rate: float
    cores: float = 0
    busy: float = 0


def run_once(way: Way, files: Files, brief: bool) -> Run:
    """It is timed from opening the first file until the GPU has the last tensor."""
    requests = files.requests(way.job, brief)
    results = Results(way.job)
    load = EngineLoad(str(torch.cuda.get_device_properties(0).uuid))
    torch.cuda.synchronize()
    with load:
        start, cpu_start = time.perf_counter(), time.process_time()
        way.read([video for video, _ in requests], results)
        torch.cuda.synchronize()
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    results.check(files, requests)
    amount = len(requests) if way.job == "clips" else len(requests[0][1])
    return Run(amount / seconds, cpu_seconds / seconds, load.median())


def measure(way: Way, files: Files, engines: int) -> Run:
    if way.kind != Kind.FAST:
        run = run_once(way, files, brief=True)
        return Run(engines * run.rate) if way.kind == Kind.CEILING else run
    # This opens the decoders, and fills the caches and PyTorch's pools.
    run_once(way, files, brief=way.job == "every")
    runs = []
    end = time.perf_counter() + REPEAT_SECONDS
    while time.perf_counter() < end:
        runs.append(run_once(way, files, brief=False))
    return sorted(runs)[len(runs) // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("folder", type=Path)
    parser.add_argument("engines", type=int)
    parser.add_argument("jobs", nargs="+")
    options = parser.parse_args()
    torch.zeros(1, device="cuda")
    library = importlib.import_module(f"readers.with_{options.library.lower()}")
    files = Files(options.folder)
    for way in library.ways(options.engines, files):
        if way.job not in options.jobs:
            continue
        line: dict[str, object] = {
            "library": f"{options.library} {library.VERSION}",
            "job": way.job,
            "way": way.name,
        }
        try:
            line.update(measure(way, files, options.engines)._asdict(), kind=way.kind)
        except Exception as error:
            line.update(error=f"{type(error).__name__}: {error}")
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
