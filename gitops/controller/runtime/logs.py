"""One JSON object a line on standard error, from poolsync and its libraries alike."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, WrappedLogger


def configure_logs(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        _without_exception_text,
        _heading_first,
        structlog.processors.JSONRenderer(default=str),
    ]
    structlog.configure(
        processors=shared,
        wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, level.upper())),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler(sys.stderr)
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[strip, *shared]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # It announces each retry, and we report the outcome.
    logging.getLogger("urllib3").setLevel(logging.ERROR)


def _heading_first(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    return {key: event[key] for key in ("time", "level", "event") if key in event} | dict(event)


def _without_exception_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Gives an exception's type and frames. Its text may quote a file or a Secret."""
    given = event.pop("exc_info", None)
    error = given[1] if isinstance(given, tuple) else given
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)
        event["exception"] = type(error).__name__
        event["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return event
