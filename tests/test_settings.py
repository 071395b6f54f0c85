"""A mistyped setting is refused in Python, as it is on the command line."""

import copy
import dataclasses
import pickle
import pkgutil
from importlib import import_module

import numpy as np
import pytest

import cgrjax
from cgrjax import UsageError, configs
from cgrjax.configs.common import Labels
from cgrjax.configs.features import Words
from cgrjax.configs.otu import Greedy
from cgrjax.configs.strains import Spectral, Trees

MODULES = [import_module(f"cgrjax.configs.{found.name}") for found in pkgutil.iter_modules(configs.__path__)]
CHOICES = {
    f"{kind.__name__}.{field.name}": (kind, field.name)
    for module in MODULES
    for kind in filter(dataclasses.is_dataclass, vars(module).values())
    for field in dataclasses.fields(kind)
    if "Literal" in str(field.type)
}


@pytest.mark.parametrize(("kind", "name"), CHOICES.values(), ids=CHOICES)
def test_every_choice_is_checked(kind, name):
    with pytest.raises(UsageError, match=f"{name} cannot be 'typo'; choose from"):
        kind(**{name: "typo"})


@pytest.mark.parametrize(
    "make",
    [
        lambda: Trees("UPGMA"),
        lambda: Trees(tree=None),
        lambda: Words(6),
        lambda: dataclasses.replace(Trees(), tree="NJ"),
        lambda: cgrjax.otu({"a": "ACGT" * 20}, 0.97, molecule="DNA"),
        lambda: cgrjax.otu({"a": "ACGT" * 20}, 0.97, method=Spectral()),
        lambda: cgrjax.otu({"a": "ACGT" * 20}, 0.97, method=Greedy),
        lambda: cgrjax.export_features({"a": "ACGT" * 20}, "counts"),
    ],
)
def test_other_ways_to_mistype(make):
    with pytest.raises(UsageError):
        make()


def test_right_settings_can_be_made_and_copied():
    for settings in (Trees("nj"), Labels(labels_from=None), Spectral(min_entropy=np.float32(0.5)), Spectral(1, "auto")):
        assert pickle.loads(pickle.dumps(settings)) == copy.deepcopy(settings) == settings
