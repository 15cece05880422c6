"""One line for each event, with whatever was passed as `extra` as fields of its own."""

import json
import logging
import sys
from datetime import UTC, datetime

from grader.settings import Settings

# Celery adds a task's arguments as `data`, and uvicorn a coloured copy of the message.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "data", "color_message"}


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if name not in _NOT_FIELDS}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            event["exception"] = self.formatException(record.exc_info)
        return json.dumps(event, default=str)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Quoted, because a value can hold a student's text, which must not pass for a line or steer the terminal.
        fields = (f"{name}={json.dumps(value, default=str)}" for name, value in _fields(record).items())
        return " ".join([self.formatTime(record, "%H:%M:%S"), record.levelname.lower(), record.message, *fields])


def configure_logging(settings: Settings) -> None:
    """Call once, at the start of a long-running command. Give uvicorn `log_config=None`, so that it logs here too."""
    as_text = sys.stderr.isatty() if settings.log_format == "auto" else settings.log_format == "text"
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ["grader", "uvicorn"]:
        logging.getLogger(name).setLevel(logging.INFO)
    logging.captureWarnings(True)
