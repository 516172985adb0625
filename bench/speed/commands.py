"""Wall time of the commands."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from bench.speed.feeds import POOL, START, Plant, reports
from bench.speed.rig import HERE, Lab, Offbeat, peers_python, spread
from tests.site import until

OFFBEAT = Path(sys.executable).with_name("offbeat")


def seconds(*line: object, first_line: bool = False) -> float:
    start = time.monotonic()
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        if first_line:
            process.stdout.readline()
            process.kill()
        else:
            process.stdout.read()
    if process.returncode > 0:
        raise RuntimeError(f"{line} failed")
    return time.monotonic() - start


def write_readings(path: Path, rows: int) -> Path:
    values = Plant().values[np.arange(rows) % POOL] + np.random.default_rng(1).normal(0, 0.3, (rows, 8)).round(3)
    times = pl.from_epoch(pl.Series("time", START + np.arange(rows)))
    pl.DataFrame(values).insert_column(0, times).write_csv(path, float_precision=3)
    return path


def commands(lab: Lab, readings: int, rounds: int) -> None:
    """`detect` beside River on half as many rows as readings, and every other command."""
    large, small = (
        write_readings(lab.folder / "large.csv", readings // 2),
        write_readings(lab.folder / "small.csv", 1000),
    )
    river = peers_python(), HERE / "peers" / "river_on_file.py", large
    runs = [(seconds(OFFBEAT, "detect", large), seconds(*river)) for _ in range(rounds)]
    print(
        f"detect on {readings // 2:,} rows: {spread([run[0] for run in runs])} s;",
        f"River: {spread([run[1] for run in runs])} s",
    )

    with lab.site() as site:
        offbeat, table = Offbeat(lab, site), lab.folder / "table.csv"
        offbeat.warm(Plant(sensors=1000))
        offbeat.time(reports(1, range(120)), 240, ledgers=True)
        site.command("send", write_readings(lab.folder / "faulty.csv", 3000), "--sensor", "faulty")
        until(lambda: site.alerts() and site.books()["shop/b0"].audited == 120)
        table.write_text(site.command("export", "shop/b0").stdout)
        for line in (
            ["--help"],
            ["status"],
            ["watch", "--since", "start"],
            ["send", small, "--sensor", "small"],
            ["export", "shop/b0"],
            ["dead-letters"],
            ["models"],
            ["relearn", "s1"],
            ["detect", small],
            ["audit", table],
        ):
            config = [] if line == ["--help"] else ["--config", site.config]
            timed = [seconds(OFFBEAT, *line, *config, first_line="watch" in line) for _ in range(5)]
            print(f"{line[0]:14} {spread(timed, 2)} s", flush=True)
        sending = seconds(OFFBEAT, "send", large, "--sensor", "large", "--config", site.config)
        print(f"send on {readings // 2:,} rows: {sending:.1f} s")
