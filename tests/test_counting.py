"""Counting on the devices, beside the counts of one sequence; and its sharing among hosts."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cgrjax
from cgrjax.configs.cluster import Consensus, Contrastive
from cgrjax.features import counting
from cgrjax.features.vectors import nearest_cosines, signature_blocks, signature_products
from cgrjax.maths.devices import to_host
from cgrjax.maths.similarity import as_blocks, weighted_sums


def slow_counts(codes, pattern):
    counts = np.zeros(4 ** pattern.count("1"), int)
    for start in range(len(codes) - len(pattern) + 1):
        letters = [codes[start + offset] for offset, bit in enumerate(pattern) if bit == "1"]
        if max(letters) < 4:
            counts[int("".join(map(str, letters)), 4)] += 1
    return counts


def both(shared, *counts):
    return counts


@settings(max_examples=15)
@given(st.lists(st.integers(0, 1200), min_size=1, max_size=8), st.integers(0, 99))
def test_each_word_counts_once_wherever_the_windows_end(lengths, seed):
    rng = np.random.default_rng(seed)
    sequences = [rng.choice(5, length, p=[0.24] * 4 + [0.04]).astype(np.uint8) for length in lengths]
    patterns = ("11", "1" + "0" * 29 + "11")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "CPU_WINDOW", 512)
        rounds = list(counting.map_counts(both, None, sequences, patterns, at_once=3))
    for pattern, own in zip(patterns, zip(*rounds, strict=True), strict=True):
        counts = np.concatenate([to_host(part)[:3] for part in own])[: len(sequences)]
        np.testing.assert_array_equal(counts, [slow_counts(codes, pattern) for codes in sequences])


def test_products_and_neighbours_are_those_of_the_signatures():
    rng = np.random.default_rng(0)
    sequences = [rng.integers(4, size=length, dtype=np.uint8) for length in rng.integers(50, 400, 300)]
    views = [np.concatenate(view)[:300] for view in zip(*signature_blocks(sequences), strict=True)]
    products = np.concatenate(list(signature_products(sequences, [view[:9] for view in views])), axis=1)
    np.testing.assert_allclose(products, [view @ view[:9].T for view in views], atol=1e-5)
    nearest = nearest_cosines(sequences, views[0][:9])
    np.testing.assert_allclose(nearest, np.sort(products[0])[:, -8:], atol=1e-5)


def test_networks_train_only_where_they_count_or_were_asked_for(genomes):
    even = genomes.sequences
    skipped = cgrjax.cluster(even, 3)
    trained = cgrjax.cluster(even, 3, method=Contrastive(steps=5))
    assert skipped.losses is None and trained.losses.shape == (5, 5)
    assert skipped.sequence_tree == trained.sequence_tree
    lengths = np.random.default_rng(0).integers(300, 900, len(even))
    uneven = {name: letters[:length] for (name, letters), length in zip(even.items(), lengths, strict=True)}
    assert cgrjax.cluster(uneven, 3).losses.shape == (5, Contrastive.steps)


HOST = """
import json, sys, cgrjax
cgrjax.join_hosts(sys.argv[1], hosts=2, host=int(sys.argv[2]))
from cgrjax.configs.cluster import Consensus
from cgrjax.features import counting

read, windows = [], counting._windows
counting._windows = lambda sequences, width: read.append(len(sequences)) or windows(sequences, width)
result = cgrjax.cluster(sys.argv[3], 3, method=Consensus(landmarks=16))
print(json.dumps([sum(read), result.answers, result.confidence.tolist()]))
"""


def test_two_hosts_each_count_half_and_agree_with_one(fasta, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    hosts = [
        subprocess.Popen(
            [sys.executable, "-c", HOST, address, str(host), fasta],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": "3"},
            stdout=subprocess.PIPE,
        )
        for host in range(2)
    ]
    try:
        read, windows = [], counting._windows
        monkeypatch.setattr(counting, "_windows", lambda own, width: read.append(len(own)) or windows(own, width))
        alone = cgrjax.cluster(fasta, 3, method=Consensus(landmarks=16))
        for host in hosts:
            num_read, answers, confidence = json.loads(host.communicate(timeout=300)[0].splitlines()[-1])
            assert num_read <= sum(read) / 2 + 2 and answers == alone.answers
            np.testing.assert_allclose(confidence, alone.confidence, atol=1e-4)
    finally:
        for host in hosts:
            host.kill()


@given(st.integers(0, 2**32 - 1), st.integers(1, 300))
def test_weighted_sums_are_those_of_a_plain_product(seed, num_rows):
    rng = np.random.default_rng(seed)
    channels = [np.float32(rng.normal(size=(num_rows, width))) for width in (3, 8)]
    weights = np.float32(rng.normal(size=(num_rows, 4)) * (rng.random((num_rows, 4)) < [0, 0.01, 0.1, 1]))
    found = zip(*weighted_sums(weights, as_blocks(channels)), strict=True)
    for sums, vectors in zip(found, channels, strict=True):
        np.testing.assert_allclose(sums, weights.T @ vectors, atol=1e-3)
