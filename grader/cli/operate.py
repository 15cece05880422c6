"""Commands for whoever runs the service."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from grader.errors import GraderFault, Refused

app = typer.Typer()


@app.command()
def worker() -> None:
    """Grade uploads for a service that has GRADER_BROKER_URL set, on this or any other machine."""
    from grader.logs import configure_logging
    from grader.settings import load_settings
    from grader.workers.celery_worker import run_worker

    settings = load_settings()
    configure_logging(settings)
    run_worker(settings)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")]) -> None:
    """Save the whole database, uploads and labs included, in one file. Safe while the service runs."""
    from grader.db.backup import back_up
    from grader.settings import load_settings

    settings = load_settings()
    if file.exists():
        raise Refused(f"{file} already exists. Name a new file, such as grader-monday.db.gz.")
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent}.")
    try:
        if str(file) == "-":
            summary = back_up(settings, sys.stdout.buffer, settings.data_folder())
        else:
            # The file gets its name only once it is whole and on the disk. Only its owner can read it.
            with (
                tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch,
                tempfile.NamedTemporaryFile(dir=scratch, delete=False) as output,
            ):
                summary = back_up(settings, output, Path(scratch))
                output.flush()
                os.fsync(output.fileno())
                os.replace(output.name, file)
    except OSError as error:
        raise GraderFault(f"Could not write the backup: {error.strerror}.") from None
    print(f"Backed up {summary}.", file=sys.stderr)


@app.command()
def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="Made by `grader backup`, or - for standard input.")],
    replace: Annotated[bool, typer.Option("--replace", help="Delete what the database holds now.")] = False,
) -> None:
    """Load a backup into the configured database, SQLite or PostgreSQL, whichever it was made from."""
    from grader.db import backup
    from grader.settings import load_settings

    try:
        print(f"Restored {backup.restore(load_settings(), file, replace=replace)}.", file=sys.stderr)
    except OSError as error:
        raise GraderFault(f"Could not unpack the backup: {error.strerror}. Nothing was changed.") from None
