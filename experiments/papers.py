"""The tests of the CGRclust and DeLUCS papers: their files, their sizes and their published accuracies in %."""

from typing import NamedTuple

CGRCLUST_FILES = "fatemehalipour/CGRclust/545e3502f745143b532efa4205846c46e4204c3f/data"
DELUCS_FILES = "Kari-Genomics-Lab/iDeLUCS/3f5fd8b/Example"


class Benchmark(NamedTuple):
    name: str
    records: int
    clusters: int
    accuracy: str
    """Empty where we do not have the paper's figure."""
    mimics: int = 3
    single_file: bool = True
    """Whether its sequences were published as one FASTA file."""


CGRCLUST_TESTS = [
    Benchmark("01_Cypriniformes", 498, 3, "94.78"),
    Benchmark("02_Cyprinoidei", 630, 6, "91.75"),
    Benchmark("03_Cyprinidae", 448, 8, "81.70"),
    Benchmark("04_Cyprininae", 213, 3, "99.06"),
    Benchmark("05_Astrovirus_unbalanced", 1089, 2, "84.94"),
    Benchmark("06_Astrovirus_balanced", 726, 2, "88.84"),
    Benchmark("07_Dengue", 1628, 4, "100"),
    Benchmark("08_HCV", 950, 5, "85.79"),
    Benchmark("09_HIV", 1300, 13, "81.77"),
    Benchmark("10_Insects", 4550, 7, "70.53"),
    Benchmark("11_Protist", 945, 3, "62.22"),
    Benchmark("12_Fungi_Phylum", 670, 2, "56.72"),
    Benchmark("13_Fungi_Subphylum", 1070, 2, "97.10"),
    Benchmark("14_Med_60", 18210, 100, "92.26"),
    Benchmark("15_Med_70", 18731, 100, "93.39"),
    Benchmark("16_Med_80", 20939, 100, "94.61"),
    Benchmark("17_Med_90", 21266, 100, "95.23"),
    Benchmark("18_Med_95", 24039, 100, "96.57"),
    Benchmark("19_Med_97", 20772, 100, "95.51"),
    Benchmark("20_Long_60", 20885, 100, "93.31"),
    Benchmark("21_Long_70", 18558, 100, "92.82"),
    Benchmark("22_Long_80", 20525, 100, "96.29"),
    Benchmark("23_Long_90", 22518, 100, "94.08"),
    Benchmark("24_Long_95", 20222, 100, "94.20"),
    Benchmark("25_Long_97", 19960, 100, "94.83"),
]
CGRCLUST_AT_ALPHA_08 = {
    "10_Insects": "73.56",
    "11_Protist": "85.50",
    "12_Fungi_Phylum": "56.87",
    "13_Fungi_Subphylum": "97.38",
}
CGRCLUST_AUGMENTATIONS = {
    ("mutation", 1e-4, 1e-2): "94.78",
    ("mutation", 1e-4, 1e-3): "74.50",
    ("mutation", 1e-3, 1e-2): "72.69",
    ("fragment", 0.95, 0.6): "86.75",
    ("fragment", 0.99, 0.8): "83.53",
    ("fragment", 0.95, 0.8): "75.50",
    ("fragment", 0.95, 0.7): "75.50",
    ("fragment", 0.95, 0.5): "72.49",
    ("fragment", 0.9, 0.8): "70.28",
}
"""(kind, weak, strong), on the first test."""

DELUCS_TESTS = [
    Benchmark("Vertebrata", 2500, 5, ""),
    Benchmark("Actinopterygii", 113, 3, "", mimics=8),
    Benchmark("Neopterygii", 1475, 6, ""),
    Benchmark("Ostariophysi", 363, 3, "", mimics=8),
    Benchmark("Cypriniformes", 545, 7, "", mimics=8),
    Benchmark("Cyprinidae", 447, 12, "91", mimics=8),
    Benchmark("Bacteria", 3200, 8, "77", single_file=False),
    Benchmark("Proteobacteria", 1600, 4, "90", single_file=False),
    Benchmark("Influenza-A", 949, 5, "99-100"),
    Benchmark("Dengue", 1633, 4, "99-100"),
    Benchmark("HBV", 1562, 6, "99-100"),
]
