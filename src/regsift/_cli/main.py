"""The entry point. It loads only the command that was asked for."""

from __future__ import annotations

import errno
import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

from regsift._files_read import forget
from regsift._version import __version__
from regsift._wording import on_command_line, suggestion
from regsift.errors import OptionError, RegsiftError

# Each command's line of help, and the function in this package that runs it.
COMMANDS = {
    "analyze": ("the whole study, as a report", "analyze.run"),
    "read": ("see how a file is read: its columns, kinds and gaps", "commands.read"),
    "fit": ("fit one model", "commands.analysis"),
    "stepwise": ("choose terms a step at a time", "commands.analysis"),
    "ordering": ("put all the terms in order", "commands.analysis"),
    "best-subsets": ("find the best model of each size, exactly", "commands.analysis"),
    "lasso": ("shrink the coefficients, some of them to zero", "commands.analysis"),
    "ridge": ("shrink the coefficients, and keep every term", "commands.analysis"),
    "validate": ("check a selection against noise, folds and resamples", "analyze.run"),
    "correlations": ("correlations, partial correlations and their tests", "commands.correlations"),
    "collinearity": ("VIFs, and the groups of terms that move together", "commands.analysis"),
    "suppressors": ("find which predictor suppresses which", "commands.analysis"),
    "importance": ("share R² among the terms", "commands.analysis"),
    "diagnose": ("check residuals and influential rows", "commands.analysis"),
    "surface": ("find the peak, pit or saddle of a quadratic model", "commands.analysis"),
    "effects": ("plot each term, with simple slopes for interactions", "commands.effects"),
    "optimize": ("find the setting that gives the most, the least or a target", "optimize.run"),
    "compare": ("set models side by side, as a journal prints them", "commands.compare"),
    "predict": ("predict new rows from a saved model", "predict.run"),
    "simulate": ("run a Monte Carlo lesson", "simulate.run"),
    "serve": ("open regsift in the browser", "serve.run"),
}


def run() -> int:
    """`main`, as a whole process.

    Most of a short command's time is imports. Their objects live to the end, so the garbage
    collector is kept from searching them, both while they are made and at exit.
    """
    gc.set_threshold(200_000)
    code = main()
    gc.freeze()
    return code


def main(words: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives a message on stderr and the exit code 2."""
    token = on_command_line.set(True)
    forget()
    try:
        try:
            _dispatch(sys.argv[1:] if words is None else list(words))
        finally:
            sys.stdout.flush()
    except RegsiftError as error:
        return _complain(str(error))
    except KeyboardInterrupt:
        print("regsift: stopped.", file=sys.stderr)
        return 130
    except OSError as error:
        if error.filename is not None:
            return _complain(f"{error.filename}: {error.strerror}.")
        # Files explain their own failures, so this is standard output. Python must not try to
        # flush it again at exit.
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        # A reader such as `head` has had enough, which Windows reports as EINVAL.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            return _complain(f"Cannot write the output: {error.strerror or error}.")
    finally:
        on_command_line.reset(token)
    return 0


def _complain(message: str) -> int:
    from regsift._report.terminal import printable

    with suppress(OSError):
        print(printable(f"regsift: {message}", sys.stderr), file=sys.stderr)
    return 2


def _dispatch(words: list[str]) -> None:
    if not words or words[0].startswith("-"):
        overview = _overview()
        overview.parse_args(words)
        overview.print_help()
        return
    command = words[0].replace("_", "-").replace("analyse", "analyze")
    if command not in COMMANDS:
        raise OptionError(f"There is no command '{command}'. {suggestion(command, COMMANDS)}")
    if "numpy" not in sys.modules:
        _defer_numpy_tools()
    module, function = COMMANDS[command][1].split(".")
    parser = _CommandParser(prog=f"regsift {command}", allow_abbrev=False)
    getattr(import_module(f"regsift._cli.{module}"), function)(parser, command, words[1:])


def _defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy. These two would take a tenth of a short command."""
    import numpy as np

    for name in ("f2py", "testing"):
        spec = None if name in vars(np) else find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(np)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)


class _CommandParser(ArgumentParser):
    def parse_args(self, *words: Any, **settings: Any) -> Any:
        names = [str(action.metavar) for action in self._get_positional_actions()]
        self.usage = self.usage or " ".join([self.prog, *names, "[options]"])
        return super().parse_args(*words, **settings)

    def print_help(self, file: Any = None) -> None:
        from regsift._report.terminal import encoding_of, respelt

        print(respelt(self.format_help(), encoding_of(sys.stdout)), end="")

    def error(self, message: str) -> None:  # type: ignore[override]
        advice = f"See '{self.prog} --help'."
        if (unknown := message.partition("unrecognized arguments: ")[2]).startswith("--"):
            nearest = suggestion(unknown.split()[0], self._option_string_actions)
            advice = nearest if nearest.startswith("Did") else advice
        elif unknown:
            advice = f"Put quotes round a formula, or a name that has spaces. {advice}"
        raise OptionError(f"{message[0].upper()}{message[1:]}. {advice}")


def _overview() -> ArgumentParser:
    lines = [f"  {name:14}{text}" for name, (text, _) in COMMANDS.items()]
    parser = _CommandParser(
        prog="regsift",
        usage="regsift COMMAND FILE MODEL [options]",
        description="\n".join(
            ["Which variables matter, and can I trust that?", "", "commands:", *lines]
        ),
        epilog="Start with: regsift analyze data.csv Response -o report.html\n"
        "For a command's options: regsift COMMAND --help",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"regsift {__version__}")
    return parser
