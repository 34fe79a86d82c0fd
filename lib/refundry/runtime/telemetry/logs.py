"""Writes JSON logs that hold codes, numbers and ids, and never what anyone typed."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, WrappedLogger

log: FilteringBoundLogger = structlog.get_logger()

_REPEAT_AFTER_S = 5


def configure_logging(service: str, level: str) -> None:
    def name_service(_logger: WrappedLogger, _method: str, entry: EventDict) -> EventDict:
        return {**entry, "service": service}

    steps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        name_service,
        _describe_exception,
    ]
    structlog.configure(
        processors=[*steps, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # Libraries are held to warnings: below that, some of them log the bodies that they send.
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.WARNING)
    handler.addFilter(_Repeats())
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(),
            foreign_pre_chain=[structlog.stdlib.add_logger_name, *steps],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _Repeats(logging.Filter):
    """Drops repeated lines. While Kafka is away, aiokafka says so a hundred times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last_said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if abs(record.created - self._last_said.get(place, 0)) < _REPEAT_AFTER_S:
            return False
        self._last_said[place] = record.created
        return True


def _describe_exception(_logger: WrappedLogger, _method: str, entry: EventDict) -> EventDict:
    """Keeps an exception's type and place. Its message is dropped: it may quote a customer."""
    error = entry.pop("exc_info", None)
    if error is True:
        error = sys.exception()
    elif isinstance(error, tuple):
        error = error[1]
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        entry["error"] = type(error).__name__
        entry["stack"] = [f"{'/'.join(f.filename.split('/')[-2:])}:{f.lineno}" for f in frames]
    return entry
