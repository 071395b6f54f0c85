"""A user's mistakes. Each message is one line that names the cause."""


class DataError(ValueError):
    """The input cannot be used, or the output cannot be written. The command exits with 1."""


class UsageError(Exception):  # not a ValueError, which tyro would bury in a box of its own
    """A setting is out of range. The command exits with 2."""


def require(condition: object, message: str) -> None:
    """Refuse a setting unless `condition` holds."""
    if not condition:
        raise UsageError(message)
