"""Fourier features of many sequences: window spectra, supervectors and whole spectra, in bounded memory."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, slices
from cgrjax.configs.features import Signal, Spectra, Supervectors
from cgrjax.features.batching import map_batches, map_sequences
from cgrjax.features.fourier import NUMERIC_MAPS, whole_spectrum, window_spectra
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.mixture import Mixture, adapt_means, fit_mixture, start_mixture, sufficient_statistics
from cgrjax.runtime import log
from cgrjax.sequences import PAD, Codes, split_contigs

SAMPLE_VALUES = 36_000_000
"""The most numbers that the mixture learns from: 140,625 windows of the default size."""
GROUP_PIECES = 1 << 14
LOOKAHEAD = 2
"""A codon reads this far past the end of a window."""


class Piece(NamedTuple):
    """Consecutive windows of one sequence. All pieces have one width, so one compilation serves every length."""

    owner: int
    num_windows: int
    mapping: str
    codes: Codes


def piece_spectra(sequences: Sequence[Codes], settings: Spectra) -> Iterator[tuple[int, Floats]]:
    """(place in `sequences`, spectra [windows, bins]) in order, a few windows at a time."""
    # A batch takes one map, so sequences that draw their own go one by one.
    step = max(len(sequences), 1) if settings.mapping in NUMERIC_MAPS else 1
    for part in slices(len(sequences), step):
        for piece, spectra in _own_spectra(_cut(sequences[part], settings), settings):
            yield part.start + piece.owner, spectra


def count_windows(codes: Codes, settings: Spectra) -> int:
    """Every window that fits a contig. One shorter than a window is repeated to fill one."""
    lengths = filter(None, map(len, split_contigs(codes)))
    return sum(max(length - settings.window, 0) // settings.shift + 1 for length in lengths)


def fit_background(sequences: Sequence[Codes], settings: Supervectors, seed: int) -> Mixture:
    """The mixture of all windows' spectra, or of a random sample where they are too many."""
    rng = np.random.default_rng(seed)
    total = sum(count_windows(codes, settings) for codes in sequences)
    share = SAMPLE_VALUES / settings.num_bins / total
    pieces = [piece for piece in _cut(sequences, settings) if rng.random() < share]
    points = np.empty((sum(piece.num_windows for piece in pieces), settings.num_bins), np.float32)
    end = 0
    for piece, spectra in _own_spectra(pieces, settings):
        end += piece.num_windows
        points[end - piece.num_windows : end] = spectra
    fit = fit_mixture(points, start_mixture(np.random.default_rng(seed), points, settings.components))
    if not fit.converged:
        log.info(f"The mixture was still moving after {fit.iterations} rounds of EM.")
    return fit.mixture


def supervectors(sequences: Sequence[Codes], mixture: Mixture, settings: Supervectors) -> Floats:
    """The mixture's means, adapted to each sequence and joined: float32 [n, components · bins]."""
    counts = np.zeros((len(sequences), len(mixture.weights)), np.float32)
    sums = np.zeros((*counts.shape, settings.num_bins), np.float32)
    for pieces, spectra in _transform(_cut(sequences, settings), settings):
        sizes = np.array([piece.num_windows for piece in pieces], np.int32)
        rows = 1 << (len(pieces) - 1).bit_length()  # few shapes, so few compilations
        statistics = map(np.asarray, sufficient_statistics(mixture, pad_rows(spectra, rows), pad_rows(sizes, rows)))
        for piece, count, total in zip(pieces, *statistics, strict=False):
            counts[piece.owner] += count
            sums[piece.owner] += total
    return adapt_means(mixture, counts, sums, settings.relevance).reshape(len(sequences), -1)


def whole_spectra(sequences: Sequence[Codes], length: int, settings: Signal) -> Floats:
    """ML-DSP's spectra float32 [n, length]."""
    spectra = np.empty((len(sequences), length), np.float32)
    for mapping, own in _group_by_map(sequences, settings).items():
        cut = (sequences[row][: length + LOOKAHEAD] for row in own)
        padded = [np.pad(codes, (0, length + LOOKAHEAD - len(codes)), constant_values=PAD) for codes in cut]
        spectra[own] = map_sequences(whole_spectrum, padded, length=length, mapping=mapping)
    return spectra


def median_length(sequences: Sequence[Codes]) -> int:
    return max(int(np.median([len(codes) for codes in sequences]) + 0.5), 1)


def _group_by_map(sequences: Sequence[Codes], settings: Signal) -> dict[str, list[int]]:
    """The rows that take each map. A random one is drawn by the sequence's checksum, so it never changes."""
    if settings.mapping in NUMERIC_MAPS:
        return {settings.mapping: list(range(len(sequences)))}
    names = list(NUMERIC_MAPS)[: int(settings.mapping.removeprefix("Random"))]
    groups: dict[str, list[int]] = {}
    for row, codes in enumerate(sequences):
        groups.setdefault(names[zlib.crc32(codes.tobytes()) % len(names)], []).append(row)
    return groups


def _cut(sequences: Sequence[Codes], settings: Spectra) -> Iterator[Piece]:
    width = max(8 * settings.num_bins, 1024)
    most = (width - LOOKAHEAD - settings.window) // settings.shift + 1
    for mapping, owners in _group_by_map(sequences, settings).items():
        for owner in owners:
            for contig in split_contigs(sequences[owner]):
                total = count_windows(contig, settings)
                for first in range(0, total, most):
                    start = first * settings.shift
                    part = contig[start : start + width]
                    if len(part) < width:  # wrap round, which also fills the window of a short contig
                        part = np.concatenate([part, np.resize(contig[:width], width - len(part))])
                    yield Piece(owner, min(most, total - first), mapping, part.copy())


def _transform(pieces: Iterable[Piece], settings: Spectra) -> Iterator[tuple[list[Piece], Floats]]:
    """Batches of pieces with their spectra [pieces, windows, bins], where the windows past a piece's own are spare."""
    for mapping, run in groupby(pieces, key=lambda piece: piece.mapping):
        options: dict[str, Any] = {"mapping": mapping, "window": settings.window, "shift": settings.shift}
        while group := list(islice(run, GROUP_PIECES)):
            for places, spectra in map_batches(window_spectra, [piece.codes for piece in group], **options):
                yield [group[place] for place in places], spectra


def _own_spectra(pieces: Iterable[Piece], settings: Spectra) -> Iterator[tuple[Piece, Floats]]:
    for batch, spectra in _transform(pieces, settings):
        yield from ((piece, own[: piece.num_windows]) for piece, own in zip(batch, spectra, strict=True))
