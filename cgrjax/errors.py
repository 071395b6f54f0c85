"""A user's mistakes. Each message is one line that names the cause.

A message is written once, with the command's flags. In Python it names the arguments instead.
"""

import re

# Quoted text is the user's own, or another program's command.
_QUOTED_OR_FLAG = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)|(?<![^\s(])--([a-z][a-z0-9-]*)""")
_ARGUMENTS = {"clusters": "num_clusters", "force": "force=True"}


class Mistake(Exception):
    """
    >>> str(Mistake("--clusters is 9, but --label-column '--x' has 2"))
    "num_clusters is 9, but label_column '--x' has 2"
    """

    @property
    def with_flags(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return _QUOTED_OR_FLAG.sub(_as_argument, self.with_flags)


class DataError(Mistake, ValueError):
    """The input cannot be used, or the output cannot be written. The command exits with 1."""


class UsageError(Mistake):  # not a ValueError, which tyro would bury in a box of its own
    """A setting is out of range. The command exits with 2."""


def require(condition: object, message: str) -> None:
    """Refuse a setting unless `condition` holds."""
    if not condition:
        raise UsageError(message)


def _as_argument(found: re.Match[str]) -> str:
    flag = found[1]
    return _ARGUMENTS.get(flag, flag.replace("-", "_")) if flag else found[0]
