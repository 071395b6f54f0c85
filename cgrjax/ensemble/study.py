"""What every neural method offers, so that one run and a sweep of many take the same path."""

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from cgrjax.ensemble.clock import time_left
from cgrjax.ensemble.layout import Footprint, agree, even_chunk, memory_limit
from cgrjax.ensemble.member import Recipe
from cgrjax.ensemble.trainer import Trained, member_seeds, take, train
from cgrjax.runtime import log

ROUND_BYTES = 10**9
"""About the most that one round's ensembles hold in mimics and finished networks."""


class Trial(NamedTuple):
    """One ensemble. The trials of a study differ only in their seeds and their configs' `sweepable` settings."""

    config: Any
    seed: int


class Plan(NamedTuple):
    """The arguments of `train` for the members of some trials, one trial after another."""

    recipe: Recipe
    data: Any
    settings: Any
    steps: int
    watch: Any = None
    """Inputs whose probabilities a single run follows through training. A sweep does not."""


Answer = TypeVar("Answer", covariant=True)


class Study(Protocol[Answer]):
    """A neural method, with everything prepared that depends on the sequences alone."""

    @property
    def footprint(self) -> Footprint:
        """Of one trial."""

    def plan(self, trials: Sequence[Trial]) -> Plan: ...

    def vote(self, trial: Trial, settings: Any, trained: Trained) -> Answer:
        """From the settings and the networks of one trial's members."""


def run_trials(study: Study[Answer], trials: Sequence[Trial], *, watch: bool = False) -> Iterator[Answer]:
    """Train the trials in as few rounds as memory allows. All rounds have one shape, and so one compiled step."""
    size, footprint = trials[0].config.members, study.footprint
    room = int(agree(np.float32(min(ROUND_BYTES, memory_limit() // 4))))
    at_once = even_chunk(len(trials), most=room // max(footprint.data + size * footprint.state // 4, 1))
    began = monotonic()
    for start in range(0, len(trials), at_once):
        wanted = list(trials[start : start + at_once])
        if at_once < len(trials):
            left = f"; {time_left(began, start, len(trials))}" if start else ""
            log.info(f"Ensembles {start + 1} to {start + len(wanted)} of {len(trials)}{left}.")
        padded = wanted + wanted[-1:] * (at_once - len(wanted))
        seeds = np.concatenate([member_seeds(trial.seed, size) for trial in padded])
        plan = study.plan(padded) if watch else study.plan(padded)._replace(watch=None)
        trained = train(seeds=seeds, footprint=footprint._replace(data=at_once * footprint.data), **plan._asdict())
        for place, trial in enumerate(wanted):
            yield study.vote(trial, *take((plan.settings, trained), slice(place * size, (place + 1) * size)))


def run_once(study: Study[Answer], config: Any, seed: int) -> Answer:
    return next(run_trials(study, [Trial(config, seed)], watch=True))
