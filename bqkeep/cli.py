"""The `bqkeep` command. Each subcommand is the `command` of the module with its name."""

import atexit
import gc
import os
import signal
import threading
from importlib import import_module
from typing import Any

import click

from bqcore.errors import BqkeepError

_GRACE_SECONDS = 0.5
_COMMANDS = ("unify", "infer", "load", "cost", "routines")


class _LazyCommands(click.Group):
    """Imports only the command that runs, and tells failures in a sentence."""

    def __init__(self, **settings: Any) -> None:
        # Stand-ins, from which click suggests a name for a misspelling.
        super().__init__(commands=[click.Command(name) for name in _COMMANDS], **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"bqkeep.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BqkeepError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from error


@click.group("bqkeep", cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bqkeep")
def main() -> None:
    """Look after a BigQuery warehouse."""


def run() -> None:
    """`main` as a process."""
    signal.signal(signal.SIGINT, _interrupt)
    # At the default, collecting takes a tenth of the time, and so does the last sweep at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main()


def _interrupt(*_: object) -> None:
    """Unwind, but do not wait for threads to finish their calls. Every command is safe to kill."""
    deadline = threading.Timer(_GRACE_SECONDS, os._exit, [128 + signal.SIGINT])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt
