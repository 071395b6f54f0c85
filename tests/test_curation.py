"""Wrong labels, the barcode gap, and the threshold that the distances suggest."""

import numpy as np
import pytest
from barcodes import all_distances, as_sets, draw, evolve, families, make_aligner

import cgrjax
from cgrjax.align.distances import FAR
from cgrjax.jobs.otu.gap import REACH, measure_gaps


def collection(seed=0):
    """Two orders of two genera of three species of four records: ({id: letters}, {id: lineage})."""
    rng = np.random.default_rng(seed)
    taxa = {("Fungi",): draw(rng, 500)}
    for names, rate in ((("Aales", "Bales"), 0.05), (("ella", "opsis"), 0.035), (("alba", "nigra", "rosea"), 0.015)):
        taxa = {(*path, name): evolve(rng, letters, rate) for path, letters in taxa.items() for name in names}
    sequences, lineages = {}, {}
    for (kingdom, order, ending, epithet), letters in taxa.items():
        genus = order[0] + ending
        for copy in range(4):
            sequences[f"{genus}_{epithet}_{copy}"] = evolve(rng, letters, 0.001)
            lineages[f"{genus}_{epithet}_{copy}"] = f"k__{kingdom};o__{order};g__{genus};s__{genus} {epithet}"
    return sequences, lineages


SEQUENCES, LINEAGES = collection()
BINOMIALS = {name: lineage.rpartition("__")[2] for name, lineage in LINEAGES.items()}


@pytest.mark.parametrize("labels", [LINEAGES, BINOMIALS])
def test_right_labels_are_not_accused(labels):
    assert cgrjax.otu(SEQUENCES, 0.99, labels=labels).mislabels == []


def test_suspects_are_ranked_by_how_far_their_label_is():
    wrong = {"Aella_alba_0": "Aella_nigra_0", "Aella_rosea_0": "Bopsis_alba_0", "Bella_alba_0": "Bopsis_rosea_0"}
    result = cgrjax.otu(SEQUENCES, 0.99, labels=LINEAGES | {name: LINEAGES[other] for name, other in wrong.items()})
    assert [(row.sequence_id, row.rank, row.neighbours, row.suggested_name) for row in result.mislabels] == [
        ("Aella_rosea_0", "order", "Aales", "Aella rosea"),
        ("Bella_alba_0", "genus", "Bella", "Bella alba"),
        ("Aella_alba_0", "species", "Aella alba", "Aella alba"),
    ]
    assert {row.sequence_id for row in result.names if row.status == "likely mislabel"} == set(wrong)


@pytest.mark.parametrize("label", ["Candida glabrata", "Candida sp. CBS 1"])
def test_a_wrong_genus_is_found_without_a_cluster_of_its_own(label):
    result = cgrjax.otu(SEQUENCES, 0.99, labels=BINOMIALS | {"Aella_alba_0": label})
    assert [(row.sequence_id, row.rank) for row in result.mislabels] == [("Aella_alba_0", "genus")]


@pytest.mark.parametrize("label", ["Aella alba or nigra", "Aella cf. alba", "Aella alba var. minor"])
def test_a_label_that_allows_its_neighbours_name_is_not_accused(label):
    twice_elsewhere = {f"Aella_nigra_{copy}": label for copy in range(3)}
    assert cgrjax.otu(SEQUENCES, 0.99, labels=BINOMIALS | twice_elsewhere | {"Aella_alba_0": label}).mislabels == []


@pytest.mark.parametrize("seed", range(3))
def test_the_gaps_are_those_of_all_pairs(seed):
    sequences, labels = families(seed, count=5, size=12, within=0.01, between=0.04)
    aligner = make_aligner(sequences.values())
    # Some sequences carry a second name, and the last ones none.
    rows = np.array([*range(55), 0, 0, 7])
    names = np.array([*list(labels.values())[:55], "Lone one", "Fungus b", "Fungus e"])
    distances = all_distances(aligner)[np.ix_(rows, rows)]
    for gap in measure_gaps(aligner, rows, names.tolist()):
        own = names == gap.species
        inner, outer = distances[own][:, own].max(), distances[own][:, ~own].min()
        assert gap.sequences == own.sum() and outer <= REACH
        # The nearest is sought among those that share most words, so a remote one may be missed by a little.
        assert outer / FAR - 1e-4 <= gap.nearest_distance <= 1.05 * outer / FAR
        assert distances[own][:, names == gap.nearest_species].min() <= 1.05 * outer
        assert gap.largest_inner_distance == (pytest.approx(inner / FAR, abs=1e-4) if own.sum() > 1 else None)
        assert gap.has_gap == ("" if own.sum() == 1 else "yes" if inner < outer else "no")


def test_one_species_has_no_neighbour_and_no_labelled_species_no_table():
    [gap] = cgrjax.otu(SEQUENCES, 0.99, labels=dict.fromkeys(list(SEQUENCES)[:4], "Aella alba")).gaps
    assert (gap.nearest_species, gap.nearest_distance) == ("", None)
    result = cgrjax.otu(SEQUENCES, 0.99, labels=dict.fromkeys(SEQUENCES, "Aella sp. 1"))
    assert result.gaps == result.mislabels == []


@pytest.mark.parametrize(("within", "between"), [(0.002, 0.02), (0.01, 0.08)])
def test_the_suggested_identity_gives_the_species(within, between):
    sequences, labels = families(1, count=12, size=6, within=within, between=between, length=800)
    identity = cgrjax.otu(sequences, 0.97).suggested_identity
    assert as_sets(cgrjax.otu(sequences, identity).to_dict()) == as_sets(labels)


def test_one_species_suggests_no_identity():
    assert cgrjax.otu(families(1, count=1, size=60)[0], 0.97).suggested_identity is None
