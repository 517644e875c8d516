"""The time and memory of a backtest, on made-up stays of five days with hourly vital signs.

python -m benchmarks.backtest [STAYS]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.installation import WARDCAST, Installation


def main(stays: int = 10_000) -> None:
    with TemporaryDirectory() as name, Installation(Path(name)) as installation:
        small, cohort = Path(name, "small"), Path(name, "cohort")
        installation.run("synth", cohort, "--patients", stays, "--days", 5)
        # The first run compiles the kernels.
        installation.run("synth", small, "--patients", 100, "--days", 5)
        installation.run("backtest", small)
        command, began = [WARDCAST, "backtest", str(cohort), "--json"], time.perf_counter()
        with subprocess.Popen(command, env=installation.env, stdout=subprocess.PIPE) as process:
            assert process.stdout
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - began
    print(
        f"{result['stays']:,} stays, {result['patient_days']:,.0f} patient-days,"
        f" {result['moments']:,} moments: {seconds:.0f} s,"
        f" {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB at most"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
