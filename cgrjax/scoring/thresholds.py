"""The search for the identity whose clusters agree best with the labels."""

from collections.abc import Callable, Sequence

from cgrjax.results.otu import CurvePoint

STEPS = 1000
COARSE, STRIDE = 10, 40
"""In steps: the spacing of the first grid, and how much of it is tried at once."""
GIVE_UP = 0.05
"""The search goes no lower once the F-measure is this far below its best."""


def trace_curve(
    score: Callable[[Sequence[float]], list[CurvePoint]], identities: Sequence[float], lowest: float
) -> list[CurvePoint]:
    """Walk down from 1 in hundredths, at least to the user's `identities`; then try thousandths around the best."""
    curve: dict[float, CurvePoint] = {}

    def visit(steps: range) -> float:
        fresh = [step / STEPS for step in steps if lowest <= step / STEPS <= 1 and step / STEPS not in curve]
        curve.update((point.identity, point) for point in (score(fresh) if fresh else []))
        return max(point.f_measure for point in curve.values())

    curve.update((point.identity, point) for point in score(identities))
    for top in range(STEPS, round(lowest * STEPS) - 1, -STRIDE):
        best, bottom = visit(range(top, top - STRIDE, -COARSE)), (top - STRIDE + COARSE) / STEPS
        if bottom <= min(identities) and curve[min(curve)].f_measure < best - GIVE_UP:
            break
    peak = round(STEPS * max(sorted(curve.values()), key=lambda point: point.f_measure).identity)
    visit(range(peak - COARSE + 1, peak + COARSE))
    return sorted(curve.values())
