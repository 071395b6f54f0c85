"""The rule for "unlike anything known": each class has a radius, and past it a query is ever less likely a member.

Any distance serves that is above 0 and grows with divergence. Only ratios of distances count, so add to each
the least difference that means anything.
"""

from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import list_groups

MEMBERS_INSIDE = 0.9
OUTSIDERS_INSIDE = 0.1
FEW_MEMBERS = 30
"""The spread of a class with this many members counts half as much as that of a very large one."""
FALL = 4
"""Membership falls with this power of the distance: to 0.7 at 1.09 radii, 0.5 at 1.19 and 0.06 at 2."""


class Placed(NamedTuple):
    """Some sequences, each with the class that it was given."""

    classes: Ints
    """[n]"""
    distances: Floats
    """[n], to that class."""


def fit_radii(members: Placed, outsiders: Placed, num_classes: int) -> Floats:
    """The radius [num_classes] that holds most members of a class, widened halfway to the nearer outsiders.

    Args:
        members: known sequences at their own class, each measured without itself and its near copies.
        outsiders: known sequences at the class that they are given when their own is left out whole.
            Either may be empty, and with neither the radii are infinite.
    """
    spreads = _relative_spreads(members, num_classes)
    inside = members.distances / spreads[members.classes]
    outside = outsiders.distances / spreads[outsiders.classes]
    radii = spreads * _shared_radius(inside, outside)
    # A small class may be far wider than all the others, and must still hold its typical member.
    for rows in list_groups(members.classes):
        own = members.classes[rows[0]]
        radii[own] = max(radii[own], np.median(members.distances[rows]))
    return radii


def membership(distances: Floats, radii: Floats) -> Floats:
    """The most confidence, from 0 to 1, that a query at this distance from a class of this radius may have.

    >>> membership(np.array([0.05, 0.1, 0.2]), np.array(0.1)).tolist()
    [1.0, 1.0, 0.0625]
    """
    return np.minimum(radii / distances, 1) ** FALL


def _shared_radius(members: Floats, outsiders: Floats) -> float:
    """One radius from the distances of all classes together."""
    if not len(outsiders):
        return float(np.quantile(members, MEMBERS_INSIDE)) if len(members) else np.inf
    nearer_outsiders = np.quantile(outsiders, OUTSIDERS_INSIDE)
    # Where members are few or none, a class is taken to reach halfway to the next, and less if some lie close.
    presumed = np.sqrt(nearer_outsiders * np.median(outsiders)) / 2
    if not len(members):
        return presumed
    radius = np.quantile(np.append(members, presumed), MEMBERS_INSIDE)
    return max(radius, np.sqrt(radius * nearer_outsiders))


def _relative_spreads(members: Placed, num_classes: int) -> Floats:
    """[num_classes]: how much wider each class is than all together. A small class is drawn towards 1."""
    spreads = np.ones(num_classes)
    if len(members.distances):
        pooled = np.quantile(members.distances, MEMBERS_INSIDE)
        for rows in list_groups(members.classes):
            # Even a large class counts only by half, since its outermost members are few.
            weight = len(rows) / (len(rows) + FEW_MEMBERS) / 2
            spreads[members.classes[rows[0]]] = (
                np.quantile(members.distances[rows], MEMBERS_INSIDE) / pooled
            ) ** weight
    return spreads
