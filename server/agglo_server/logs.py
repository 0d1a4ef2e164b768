"""One line on standard error for each thing that happens: key=value pairs, or JSON."""

import json
import logging
from collections.abc import MutableMapping
from datetime import UTC, datetime
from typing import Any


class _WithFields(logging.LoggerAdapter[logging.Logger]):
    """Takes a record's fields as keywords: log.info("job ended", job=id)."""

    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        return msg, {"extra": {"fields": kwargs}}


log: Any = _WithFields(logging.getLogger("agglo"))


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "message": record.getMessage()}
        fields = getattr(record, "fields", {})
        if self._as_json:
            return json.dumps(head | fields)
        pairs = (f"{name}={json.dumps(value)}" for name, value in fields.items())
        return " ".join((*head.values(), *pairs))


def start_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format == "json"))
    logging.basicConfig(handlers=[handler])
    for name in ("agglo", "agglo_kernels"):
        logging.getLogger(name).setLevel(logging.INFO)
