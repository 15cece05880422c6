"""A backup is one gzipped SQLite file, whichever database it came from, and it restores into either kind."""

import gzip
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import URL, Connection, func, select, text
from sqlalchemy.exc import DatabaseError

from grader.db.database import Database, revision_of
from grader.db.models import Base, Course, File, Submission, User
from grader.errors import GraderFault, Refused
from grader.settings import Settings

_ROWS_AT_ONCE = 100
_FILES_AT_ONCE = 4  # Each may be a notebook of 50 MiB.


def back_up(settings: Settings, output: IO[bytes], scratch: Path) -> str:
    """Write one moment of the database, holding no writer up and migrating nothing. Returns a summary."""
    with closing(_unmigrated(settings)) as source, _snapshot_file(scratch) as file:
        if source.is_sqlite and not Path(str(source.engine.url.database)).is_file():
            raise Refused(f"There is no database at {source.engine.url.database}. Set GRADER_DATA_DIR.")
        with source.engine.connect() as connection:
            if not revision_of(connection):
                raise Refused(f"The database {source.engine.url} holds nothing of grader's.")
        with closing(_sqlite(file)) as snapshot:
            if source.is_sqlite:
                with source.engine.connect() as connection:
                    connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
            else:
                snapshot.migrate()
                _replace_rows(source, snapshot)
            summary = _summary(snapshot)
        with file.open("rb") as plain, gzip.GzipFile("", "wb", 1, output) as packed:
            shutil.copyfileobj(plain, packed)
        return summary


def restore(settings: Settings, backup: IO[bytes], *, replace: bool) -> str:
    """All or nothing. A backup from an earlier release is migrated on the way. Returns a summary."""
    with _snapshot_file(settings.data_folder()) as file, closing(_sqlite(file)) as snapshot:
        try:
            with gzip.open(backup) as packed, file.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            with snapshot.engine.connect() as connection:
                revision = revision_of(connection)
        except (gzip.BadGzipFile, EOFError, zlib.error, DatabaseError):
            revision = None
        if not revision:
            raise Refused("That file is damaged, or was not made by `grader backup`. Nothing was changed.")
        snapshot.migrate()
        with closing(_unmigrated(settings)) as target:
            # A running service remembers the old secret and labs, and would grade with them.
            if _is_in_use(target):
                raise Refused("The database is in use. Stop `grader serve` and every `grader worker` first.")
            target.migrate()
            with target.read() as session:
                has_data = session.scalar(select(User.id).limit(1)) or session.scalar(select(Course.id).limit(1))
            if has_data and not replace:
                raise Refused(f"The database already holds {_summary(target)}. Pass --replace to delete all of it.")
            (_replace_pages if target.is_sqlite else _replace_rows)(snapshot, target)
            return _summary(target)


@contextmanager
def _snapshot_file(scratch: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".snapshot-", dir=scratch) as folder:
            yield Path(folder) / "grader.db"
    except DatabaseError as error:
        raise GraderFault(f"The database failed, and nothing was changed: {error.orig}") from None


def _sqlite(file: Path) -> Database:
    return Database(URL.create("sqlite", database=str(file)))


def _unmigrated(settings: Settings) -> Database:
    return Database(settings.database_url) if settings.database_url else _sqlite(settings.data_dir / "grader.db")


def _is_in_use(database: Database) -> bool:
    if not database.is_sqlite:
        others = """SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()"""
        with database.read() as session:
            return bool(session.scalar(text(others)))
    try:
        with closing(sqlite3.connect(str(database.engine.url.database), timeout=0)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _replace_pages(source: Database, target: Database) -> None:
    """SQLite's own copy: one transaction, and many times quicker than going by rows."""
    with source.engine.connect() as reader, target.engine.connect() as writer:
        try:
            reader.connection.backup(writer.connection.driver_connection)
        except sqlite3.DatabaseError as error:
            raise GraderFault(f"The database failed, and nothing was changed: {error}") from None


def _replace_rows(source: Database, target: Database) -> None:
    with source.read() as reading, target.write() as writing:
        reader, writer = reading.connection(), writing.connection()
        if revision_of(reader) != revision_of(writer):
            raise Refused("The database belongs to another release of grader. Back it up with that release.")
        for table in reversed(Base.metadata.sorted_tables):
            writer.execute(table.delete())
        for table in Base.metadata.sorted_tables:
            at_once = _FILES_AT_ONCE if table.name == File.__tablename__ else _ROWS_AT_ONCE
            everything = table.select().order_by(*table.primary_key).execution_options(yield_per=at_once)
            for rows in reader.execute(everything).mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            _advance_sequences(writer)


def _advance_sequences(connection: Connection) -> None:
    """The rows came with their ids, which PostgreSQL would otherwise hand out again."""
    for table in Base.metadata.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(select(func.setval(sequence, func.max(column))))


def _summary(database: Database) -> str:
    with database.read() as session:
        counts = {
            model.__tablename__: session.scalar(select(func.count()).select_from(model))
            for model in (Course, User, Submission)
        }
    return ", ".join(f"{count} {name if count != 1 else name.removesuffix('s')}" for name, count in counts.items())
