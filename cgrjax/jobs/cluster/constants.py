"""The numbers that decide the tree and its levels, with their reasons. A distance of 0.08 is about 1 % of the sites.

Those that place other sequences belong to the saved model, and stand in `readout`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # Which sequences the tree is built from
    random_share: float = 0.75
    """Of the landmarks. A random sample shows the common groups, and the rest is kept for rare ones."""
    smallest_group: int = 3
    """Two like records may be one sample read twice. Three show that a group exists."""
    worthwhile_gain: float = 0.15
    """A sequence becomes a landmark if its relatives are this much closer than any landmark: a species apart."""
    chance_cosine: float = 0.055
    """Among thousands of random sequences with up to two thirds of A and T, hardly a pair reaches this cosine."""
    chance_words: float = 7
    """They may also share this many long words, which adds much to the cosine of short ones."""
    most: float = 0.7
    """What counts as most: of a whole length, of a fragment's relatives, or of the pairs that members agree on."""
    contained_cosine: float = 0.5
    """A fragment's cosine with a whole relative, had it been whole. Composition alone seldom gives as much."""
    length_tolerance: float = 0.08
    """Relatives within this share of one length show what a whole sequence is."""

    # The tree
    copy_distance: float = 0.004
    """Two sequences this far apart count as half copies of each other. It is about the rate of sequencing errors."""
    root_power: float = 2
    """The root is the sequences' mean, weighted by this power of their mean distance, so it avoids dense clades."""
    clock_depth: float = 0.15
    """Nearer to the root than this, depths differ by chance and by the root's error, and not by rates of change."""
    smallest_star: int = 10
    """Fewer sequences may join at one height by chance."""
    flat: float = 0.8
    """A clade is star-like if its mean join is this share as high as its last. Real lineages nest, and give less."""
    star_cost: float = 0.33
    """The joins in such a clade cost this share. It is no less, since it may also be a genus of lone species."""
    network_weight: float = 5
    """The networks' distance counts this much, times the square of how far neighbours differ in length."""
    least_network_weight: float = 0.01
    """Below this they count as nothing, and need no training. The members' own distances differ by far more."""

    # The levels
    noise_changes: float = 3
    """A difference of this many sites separates nothing."""
    least_silhouette: float = 0.05
    """Cuts of a group without structure stay below this."""
    least_separated: float = 0.25
    """A cut that separates a smaller share of the pairs only sets a few strangers aside, and counts for less."""
    agreement_weight: float = 0.75
    """Of the members' agreement on a cut, beside its silhouette. With more, one member's whim would move the count."""
    cluster_cost: float = 0.75
    """What as many clusters as sequences would cost. Silhouettes rise by themselves as clusters shrink to pairs."""
    support_beside_names: float = 0.3
    """Few known names fit many levels equally. The levels' own support then decides, with this weight."""
    most_levels: int = 6
    """As many as a person will look at."""
    level_ratio: float = 2
    """A level has this many times the clusters of the next coarser one, or it would only repeat it."""

    # The sequences that are no landmarks
    extra_pieces: int = 48
    """Clusters are cut into this many more pieces, whose centres describe a cluster that is far from round."""


CONSTANTS = Constants()
