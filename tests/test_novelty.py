"""The rule for "unlike anything known"."""

import numpy as np
import pytest

from cgrjax.maths.novelty import Placed, fit_radii, membership

NOBODY = Placed(np.empty(0, int), np.empty(0))


def placed(*typical, size=200):
    """`size` sequences at each class, scattered about its typical distance."""
    classes = np.repeat(np.arange(len(typical)), size)
    return Placed(classes, np.array(typical)[classes] * np.random.default_rng(0).lognormal(0, 0.1, len(classes)))


def test_members_pass_and_outsiders_do_not():
    members, outsiders = placed(0.1, 0.1), placed(0.4, 0.4)
    radii = fit_radii(members, outsiders, 2)
    assert membership(members.distances, radii[members.classes]).min() == 1
    assert membership(outsiders.distances, radii[outsiders.classes]).max() < 0.5


def test_most_members_pass_even_where_outsiders_lie_among_them():
    members = placed(0.1, 0.1)
    radii = fit_radii(members, members, 2)
    assert (members.distances <= radii[members.classes]).mean() == pytest.approx(0.9, abs=0.01)


def test_a_tight_class_has_a_smaller_radius_and_one_without_members_a_usual_one():
    tight, wide, unseen = fit_radii(placed(0.02, 0.2), placed(0.5, 0.5), 3)
    assert tight < wide / 2 and unseen == pytest.approx(wide, rel=0.05)


def test_a_small_wide_class_among_tight_ones_holds_its_members():
    tight = placed(0.02, 0.02)
    members = Placed(np.append(tight.classes, [2, 2, 2]), np.append(tight.distances, [0.3, 0.4, 0.5]))
    assert fit_radii(members, placed(0.6, 0.6), 3)[2] == 0.4


def test_the_unit_of_distance_does_not_matter():
    radii = fit_radii(placed(0.02, 0.2), placed(0.5, 0.4), 2)
    np.testing.assert_allclose(fit_radii(placed(2, 20), placed(50, 40), 2), 100 * radii)


def test_without_members_or_outsiders():
    np.testing.assert_allclose(fit_radii(NOBODY, placed(0.4, 0.4), 2), 0.19, rtol=0.05)
    np.testing.assert_allclose(fit_radii(placed(0.1), NOBODY, 1), 0.113, rtol=0.05)
    assert membership(np.array([9.0]), fit_radii(NOBODY, NOBODY, 1)) == 1
