"""No output replaces an input, and a failing disk, pipe or process leaves nothing behind."""

import errno
import io
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import regsift as rs
from regsift._cli.main import COMMANDS, main
from regsift._progress import task, watched_by
from regsift._report.save import EXTENSIONS
from regsift._threads import _blas, one_blas_thread, side_by_side
from regsift.errors import SaveError
from tests.support import EXAMPLES

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and signals")
STORES = (EXAMPLES / "stores.csv").read_bytes()


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    Path("parts").mkdir()
    for name in ("d.csv", "new.csv", "parts/a.csv", "parts/b.csv"):
        Path(name).write_bytes(STORES)


def python(code, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 200} | settings
    return subprocess.run([sys.executable, "-c", code], text=True, check=False, **settings)


def hidden():
    return list(Path().rglob(".regsift*"))


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("d.csv", "d.csv"),
        ("d.csv", "parts/../d.csv"),
        ("~/d.csv", "d.csv"),
        ("d.csv", "~/d.csv"),
        ("parts", "parts/b.csv"),
        ("parts/*.csv", "parts/a.csv"),
        ("d.csv", "soft.csv"),
        ("soft.csv", "d.csv"),
        ("d.csv", "hard.csv"),
    ],
)
def test_an_input_by_any_name(data, output, capsys):
    Path("soft.csv").symlink_to("d.csv")
    Path("hard.csv").hardlink_to("d.csv")
    with pytest.raises(SaveError, match="is an input"):
        rs.fit(data, "Sales ~ Size").save(output)
    assert main(["fit", data, "Sales ~ Size", "-o", output]) == 2
    assert "is an input" in capsys.readouterr().err
    assert Path(output).expanduser().read_bytes() == STORES


def test_other_inputs(monkeypatch, capsys):
    with Path("d.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert main(["fit", "-", "Sales", "-o", "d.csv"]) == 2
    assert main(["validate", "d.csv", "Sales", "--new", "new.csv", "-o", "new.csv"]) == 2
    assert main(["fit", "d.csv", "Sales", "-o", "m.json"]) == 0
    assert main(["predict", "m.json", "d.csv", "-o", "m.json"]) == 2
    assert main(["predict", "m.json", "parts", "-o", "parts/a.csv"]) == 2
    assert capsys.readouterr().err.count("is an input") == 4
    with Path("new.csv").open() as file, pytest.raises(SaveError, match="is an input"):
        rs.fit(file, "Sales").save("new.csv")
    assert {file.read_bytes() for file in Path().rglob("*.csv")} == {STORES}


def test_a_loaded_model_is_an_input_unless_this_process_saved_it():
    for _ in range(2):
        rs.fit("d.csv", "Sales").save("ours.json")
        rs.load("ours.json")
    shutil.copy("ours.json", "theirs.json")
    with pytest.raises(SaveError, match="is an input"):
        rs.load("theirs.json").save("theirs.json")


@posix
def test_a_full_disk_under_each_output():
    rs.fit("d.csv", "Sales").save("m.json")
    code = """
import resource, signal, matplotlib.font_manager
from regsift._cli.main import main
from regsift._report.save import EXTENSIONS
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
codes = [main(["fit", "d.csv", "Sales", "-o", "out" + kind]) for kind in EXTENSIONS]
codes += [main(["predict", "m.json", "d.csv", "-o", "out." + kind]) for kind in ("csv", "parquet")]
print(*codes)
"""
    done = python(code)
    outputs = len(EXTENSIONS) + 2
    assert done.stdout.split() == ["2"] * outputs, done.stderr
    assert done.stderr.count("regsift: Cannot save 'out.") == outputs
    assert done.stderr.count("Make room") == outputs
    assert not [*hidden(), *Path().glob("out*")]


@posix
@pytest.mark.parametrize("words", [["--help"], ["fit", "d.csv", "Sales", "--json"]])
def test_a_full_disk_under_standard_output(words):
    with Path("/dev/full").open("w") as full:
        done = python(f"from regsift._cli.main import main; exit(main({words}))", stdout=full)
    assert done.returncode == 2
    assert done.stderr == "regsift: Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EINVAL])
def test_a_closed_pipe(number, monkeypatch, capsys):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(sys, "stdout", Closed())
    assert main(["fit", "d.csv", "Sales ~ Size"]) == 0
    assert not capsys.readouterr().err


@posix
def test_sigterm_during_a_save():
    Path("out.txt").write_text("before")
    code = """
import os, signal, regsift
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGTERM)
regsift.fit("d.csv", "Sales").save("out.txt")
"""
    assert python(code).returncode == 143
    assert (Path("out.txt").read_text(), hidden()) == ("before", [])


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "cp932", "ascii"])
def test_output_in_any_code_page(encoding, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", pipe)
    monkeypatch.setattr(sys, "stderr", pipe)
    data = {"größe": [1, 2, 3, 5, 8], "目": [9, 7, 4, 3, -1]}
    print(rs.fit(data, "目"), rs.stepwise(data, "目"), rs.simulate())
    for words in ([], *([command] for command in COMMANDS)):
        with pytest.raises(SystemExit):
            main([*words, "--help"])
    assert main(["fit", "d.csv", "größe目"]) == 2
    assert b"Coefficients" in pipe.buffer.getvalue()


def test_a_damaged_cache_of_compiled_code():
    Path("kernel.py").write_text(
        "from regsift._jit import Entry\ndef twice(x):\n    return 2 * x\nprint(Entry(twice)(21))\n"
    )
    code = """
import pathlib, runpy, sys, importlib
sys.path.insert(0, ".")
import kernel
for pattern in ("*.nbc", "*.nbi"):
    for file in pathlib.Path().rglob(pattern):
        file.write_bytes(file.read_bytes()[:40])
        importlib.reload(kernel)
        importlib.reload(kernel)
for file in list(pathlib.Path().rglob("*.nb?")):
    file.unlink()
    file.mkdir()
importlib.reload(kernel)
"""
    done = python(code, env=os.environ | {"NUMBA_CACHE_DIR": "cache"})
    assert done.stdout.split() == ["42"] * 6, done.stderr


@posix
def test_a_forked_pool():
    code = """
import multiprocessing, numpy, polars, regsift
def work(kind):
    try:
        x = numpy.random.default_rng(0).normal(size=(50, 3))
        fit = regsift.fit("d.csv", "Sales") if kind == "file" else regsift.fit(x[:, 1:], x[:, 0])
        return len(fit.coefficients) > 0
    except regsift.errors.RegsiftError as error:
        return "spawn" in str(error) and "spawn"
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map(work, ["array", "file"]), flush=True)
    regsift.fit("d.csv", "Sales")
"""
    assert python(code, timeout=60).stdout.split() == ["True", "True", "True", "spawn"]


def test_threads_keep_their_callers_watcher_and_allowance_for_overflow():
    labels = []

    def work(label):
        with task(label, None):
            return np.geterr()["over"]

    with (
        watched_by(lambda label, *_: nullcontext(labels.append(label))),
        np.errstate(over="ignore"),
    ):
        assert side_by_side(work, "ab") == ["ignore"] * 2
    assert sorted(labels) == ["a", "b"]


def test_where_no_blas_is_found(monkeypatch):
    from threadpoolctl import ThreadpoolController

    from regsift import _threads

    monkeypatch.setattr(_threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    assert _threads.side_by_side(abs, [-1, -2]) == [1, 2]


def test_the_threads_of_blas_come_back_whichever_caller_finishes_first():
    def counts():
        return {pool["num_threads"] for pool in _blas().select(user_api="blas").info()}

    with _blas().limit(limits=2, user_api="blas"):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before
