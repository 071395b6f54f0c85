"""The baseline of the default method: the same trees and their vote, and no network."""

from cgrjax.configs.cluster import Consensus
from cgrjax.landmarks.hierarchy import Hierarchy, build_hierarchy
from cgrjax.landmarks.sample import Landmarks


def fit(landmarks: Landmarks, config: Consensus, seed: int) -> Hierarchy:
    return build_hierarchy(landmarks, config, seed)
