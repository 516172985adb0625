"""The worker's log: quiet, one line an event, as text or JSON."""

import json
import logging

from stream.settings import Log
from stream.text import printable

# Their troubles reach the log once, through the worker's own report; left alone they repeat them ten times a second.
LIBRARIES = "aiokafka", "kafka", "faust", "mode", "numba", "stream.worker.pipeline.faust_adapter"


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:7} {printable(record.message)}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z"), "level": record.levelname.lower()}
        line |= {"logger": record.name, "message": record.getMessage()}
        return json.dumps(line | {"error": self.formatException(record.exc_info)} if record.exc_info else line)


def configure(settings: Log) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if settings.format == "json" else _TextFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in "stream", "state":
        logging.getLogger(package).setLevel(settings.level.upper())
    for library in LIBRARIES:  # never at debug, where they would log passwords
        logging.getLogger(library).setLevel(logging.WARNING if settings.level == "debug" else logging.CRITICAL)
