"""Keep the log readable: aiokafka logs each of thousands of retries, and a producer may send only junk."""

import logging

_PERIOD_SECONDS = 30
#: How many lines one place in the code may write in a period, by the start of its logger's name.
_ALLOWANCES = {"aiokafka": 1, "mien.rejected": 20}


class RepeatFilter(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._periods: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        allowance = next((most for name, most in _ALLOWANCES.items() if record.name.startswith(name)), None)
        if allowance is None:
            return True
        # A new cluster has no coordinator until it is first asked for one.
        if "GroupCoordinatorNotAvailable" in record.getMessage():
            return False
        began, lines = self._periods.get((record.name, record.lineno), (0.0, 0))
        if record.created - began >= _PERIOD_SECONDS:
            began, lines = record.created, 0
        self._periods[record.name, record.lineno] = began, lines + 1
        return lines < allowance
