"""The published alignment recipe in NumPy and scikit-learn: the peer that `strains.py speed` times.

python experiments/strain_recipe.py ALIGNMENT.fasta CLUSTERS spectral|isomap OUT.tsv

It takes the quickest library call for each step, and writes only the clusters.
"""

import sys
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser
from sklearn.cluster import KMeans
from sklearn.manifold import Isomap, spectral_embedding
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph


def main(fasta: str, clusters: str, route: str, out: str) -> None:
    with Path(fasta).open() as lines:
        ids, rows = zip(
            *((name, np.frombuffer(row.encode(), np.uint8)) for name, row in SimpleFastaParser(lines)), strict=True
        )
    letters, bases = np.stack(rows), np.frombuffer(b"ACGT", np.uint8)
    counts = np.stack([(letters == base).sum(axis=0) for base in bases])
    missing, commonest = len(letters) - counts.sum(axis=0), counts.argmax(axis=0)
    counts[commonest, np.arange(len(missing))] += missing
    shares = counts / len(letters)
    entropies = -(shares * np.log(np.where(counts, shares, 1))).sum(axis=0) / np.log(4)
    kept = (missing < 0.05 * len(letters)) & (entropies > 0.145)
    trimmed = np.where(np.isin(letters[:, kept], bases), letters[:, kept], bases[commonest[kept]])
    distances = pairwise_distances(trimmed, metric="hamming") * kept.sum()
    if route == "spectral":
        graph = kneighbors_graph(distances, 75, metric="precomputed")
        points = spectral_embedding(graph.maximum(graph.T), n_components=5, norm_laplacian=False, drop_first=False)
    else:
        points = Isomap(n_neighbors=120, n_components=15, metric="precomputed").fit_transform(distances)
    print("Elbow:", [KMeans(k, n_init=25, random_state=0).fit(points).inertia_ for k in range(1, 10)])
    groups = KMeans(int(clusters), n_init=25, random_state=0).fit_predict(points)
    rows = [("sequence_id", "cluster"), *zip(ids, groups, strict=True)]
    Path(out).write_text("".join(f"{name}\t{group}\n" for name, group in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
