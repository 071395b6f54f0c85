"""The pace of a training run: how many steps to take at once, and the time left."""

from datetime import timedelta
from time import monotonic

from cgrjax.ensemble.layout import agree
from cgrjax.runtime import progress


def time_left(started: float, done: int, total: int) -> str:
    return f"about {timedelta(seconds=round((monotonic() - started) * (total - done) / done))} left"


class Clock:
    """Counts the steps of all members, and shows their progress."""

    def __init__(self, total: int) -> None:
        self.total, self.done, self.seconds_each = total, 0, float("inf")
        self.bar = progress("Training", total=total, unit=" steps").open()
        self.ticked = monotonic()

    def steps_at_once(self, num_members: int, *, most_seconds: float) -> int:
        """Each call into XLA maps its scratch memory afresh, which takes a CPU longer than a step of the CNN.

        So calls are long: about a twentieth of the run, from 2 to 30 seconds.
        """
        seconds = min(max(self.total * self.seconds_each / 20, 2), 30, most_seconds)
        return int(agree(max(int(seconds / (self.seconds_each * num_members)), 1)))

    def skip(self, steps: int) -> None:
        """Count steps that an earlier run took."""
        self.total -= steps
        self.bar.total = self.total

    def tick(self, steps: int) -> None:
        now = monotonic()
        self.done, self.seconds_each, self.ticked = self.done + steps, max(now - self.ticked, 1e-6) / steps, now
        self.bar.update(steps)

    def close(self) -> None:
        self.bar.close()
