"""Reading files, and whole commands."""

# ruff: noqa: B023 (each function is called before its loop moves on)

import sys
from functools import cache, partial

import polars as pl

import regsift as rs
from benchmarks.harness import (
    EXAMPLES,
    Line,
    command,
    peak_megabytes,
    r_command,
    r_seconds,
    regsift_command,
    scratch,
    seconds,
    simulated,
)
from regsift._io.load import load


def table(n, p, name="table.csv", *, copies=1, **style):
    """A CSV file with six decimals. With `copies`, its rows are repeated."""
    x, y = simulated(n, p)
    frame = pl.DataFrame(x, [f"x{j}" for j in range(1, p + 1)]).with_columns(y=y)
    with scratch(name).open("wb") as file:
        for copy in range(copies):
            frame.write_csv(file, float_precision=6, include_header=not copy, **style)
    return scratch(name)


def reading():
    """Reading a 1,000,000 × 50 CSV file."""
    clean = table(1_000_000, 50)
    german = table(1_000_000, 50, "german.csv", separator=";", decimal_comma=True)
    bare = seconds(lambda: pl.read_csv(clean))
    for job, path, target in [("Clean", clean, 1 / 1.3), ("German style", german, 1 / 2)]:
        peer = "polars.read_csv, clean file"
        yield Line(f"{job}, into memory", peer, seconds(lambda: load(path)), lambda: bare, target)
        yield Line(f"{job}, `rs.read`", peer, seconds(lambda: rs.read(path)), lambda: bare, target)


def commands():
    """Whole commands, with start-up."""
    stores = (EXAMPLES / "stores.csv").as_posix()
    code = f'summary(step(lm(Sales ~ . - Store, read.csv("{stores}")), trace=0))'
    yield Line(
        "`stepwise`, the example",
        "Rscript with step",
        regsift_command("stepwise", stores, "Sales", budget=4),
        lambda: r_command(code),
        1 / 3,
    )
    path = table(1_000_000, 50)
    code = f'summary(regsubsets(y ~ ., fread("{path.as_posix()}"), method="forward", nvmax=20))'
    yield Line(
        "`stepwise`, 1,000,000 × 50",
        "Rscript with fread and leaps",
        regsift_command("stepwise", path, "y"),
        lambda: r_command(code, "data.table", "leaps"),
        3.5,
    )
    report = ("y", "-o", scratch("report.html"))
    imports = sys.executable, "-c", "import numpy, polars, matplotlib.pyplot"
    yield Line(
        "`analyze` to HTML, 500 × 15",
        "importing numpy, polars and pyplot",
        regsift_command("analyze", table(500, 15), *report),
        lambda: command(*imports),
        1 / 5,
    )
    ours = regsift_command("analyze", table(100_000, 50), *report, fewest=1)
    job = f"`analyze` to HTML, 100,000 × 50 (a page of {report[2].stat().st_size / 1e6:.1f} MB)"
    code = "step(lm(y ~ 1, d), reformulate(colnames(X)), trace=0)"
    yield Line(job, "R's step alone", ours, lambda: r_seconds(code, *simulated(100_000, 50)), 1)


def streaming():
    """Streamed files of 50 predictors: the selection, and `regsift stepwise` with its verdicts."""
    for copies in (1, 3, 10):
        path = table(1_000_000, 50, copies=copies)
        total = (
            "import polars as pl, sys; pl.scan_csv(sys.argv[1]).sum().collect(engine='streaming')"
        )
        peak = peak_megabytes("stepwise", path, "y")
        job = f"{copies * 1_000_000:,} rows, {path.stat().st_size / 1e9:.1f} GB"
        floor = cache(partial(command, sys.executable, "-c", total, path, fewest=2))
        chosen = "import regsift, sys; regsift.stepwise(sys.argv[1], 'y').fit.se"
        ours = command(sys.executable, "-c", chosen, path, fewest=2)
        yield Line(f"Selecting, {job}", "a polars streaming sum", ours, floor)
        ours = regsift_command("stepwise", path, "y", fewest=2)
        yield Line(f"With verdicts (peak {peak:.0f} MB)", "the same", ours, floor)
    path.unlink()


SUITES = (reading, commands, streaming)
