"""The command line, as a shell sees it."""

import json
import os
import subprocess
import sys

import pytest

import regsift as rs
from regsift._cli.main import COMMANDS, main
from tests.support import EXAMPLES

STORES = str(EXAMPLES / "stores.csv")


def run(*words, **settings):
    command = [sys.executable, "-m", "regsift", *words]
    return subprocess.run(command, capture_output=True, check=False, **settings)


def test_results_go_to_stdout_and_notes_to_stderr(capsys):
    assert main(["stepwise", STORES, "Sales"]) == 0
    out, err = capsys.readouterr()
    assert out.index("Allowing for selection") < out.index("Coefficients, ignoring selection")
    assert "Store" in err
    assert "Store" not in out


def test_json_is_to_dict(capsys):
    words = ["--p-enter", "0.1", "--keep", "Size", "--keep", "Satisfaction", "--no-hierarchy"]
    assert main(["stepwise", STORES, "Sales ~ .", *words, "--json"]) == 0
    expected = rs.stepwise(STORES, "Sales", p_enter=0.1, keep=["Size", "Satisfaction"])
    assert json.loads(capsys.readouterr().out) == expected.to_dict()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([command, "--help"])
    assert stopped.value.code == 0
    assert f"regsift {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stepwize"], "Did you mean 'stepwise'?"),
        (["fit", STORES], "required: MODEL"),
        (["fit", STORES, "Sale"], "Did you mean 'Sales'?"),
        (["fit", STORES, "Sales", "~", "Size"], "Put quotes round a formula"),
        (["stepwise", STORES, "Sales", "--p-entre", "1"], "Did you mean '--p-enter'?"),
        (["stepwise", STORES, "Sales", "--p-enter", "7"], "--p-enter 7.0 must be a number"),
        (["analyze", STORES, "Sales", "--nbest", "2"], "--method stepwise takes no --nbest"),
        (["fit", STORES, "Sales", "-o", "fit.pdf"], "names no format"),
        (["fit", STORES, "Sales", "-o", STORES], "is an input"),
        (["fit", "nowhere.csv", "y"], "There is no file"),
        (["predict", STORES, STORES], "not a saved model"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(words, message, capsys):
    assert main(words) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 4, "is not text"),
        (b"x,y\n1,2.5\n2,3.5\n3,4.5\n4", "ine 5"),
        (b"x,y\n1,5\n2,5\n3,5\n", "same value in every row"),
        (b"x,z,y\n1,4,2.5\n2,3,7.5\n", "Too few rows"),
    ],
    ids=["empty", "binary", "truncated", "constant", "short"],
)
def test_unusable_files(content, message, tmp_path, capsys):
    (tmp_path / "data.csv").write_bytes(content)
    assert main(["fit", str(tmp_path / "data.csv"), "y"]) == 2
    assert message in capsys.readouterr().err


def test_a_published_matrix(tmp_path, capsys):
    (tmp_path / "r.csv").write_text(",y,area,lat\ny,1\narea,.69801,1\nlat,-.12751,.22450,1\n")
    assert main(["fit", str(tmp_path / "r.csv"), "y", "--correlations", "--n", "1412"]) == 0
    assert "42.80" in capsys.readouterr().out


def test_standard_input_and_a_console_without_unicode():
    narrow = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = run("stepwise", "-", "Sales", input=(EXAMPLES / "stores.csv").read_bytes(), env=narrow)
    assert done.returncode == 0
    assert b"R^2" in done.stdout


def test_the_main_jobs_load_no_library_that_they_do_not_need(tmp_path):
    script = (
        "import sys; from regsift._cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    )
    for words, unwanted in [
        (["stepwise"], {"matplotlib", "numba", "pandas", "rich", "scipy.linalg", "scipy.stats"}),
        (["analyze", "-o", str(tmp_path / "r.html")], {"numba", "pandas"}),
    ]:
        command = [sys.executable, "-X", "utf8", "-c", script, *words, STORES, "Sales"]
        loaded = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]
        assert not {*unwanted, "numpy.f2py.f2py2e"} & set(loaded.decode().split())
