"""The downloader, against a local server, and the studies of the papers."""

import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import download
import papers
import pytest
import reproduce
from common import load_set
from conftest import fasta_text

from cgrjax.configs.cluster import DeLUCS
from cgrjax.configs.sweep import grid_points

CYPRININAE = f"/{papers.CGRCLUST_FILES}/04_Cyprininae.fasta"


@pytest.fixture
def server(monkeypatch):
    """(its address, {path: text} to serve). A text that ends in "..." is announced as longer than it is."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            text = files.get(self.path, "")
            self.send_response(200 if text else 404)
            self.send_header("Content-Length", str(len(text) + text.endswith("...")))
            self.end_headers()
            self.wfile.write(text.encode())

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", files
        http.shutdown()


def labelled_headers(count):
    return "".join(f">id{number // 2} genus{number % 3}\nACGT\n" for number in range(count))


def test_both_papers_files_become_labelled_sets(server, tmp_path):
    address, files = server
    files[CYPRININAE] = labelled_headers(213)
    files[f"/{papers.DELUCS_FILES}/Actinopterygii.fas"] = fasta_text({f"fish{n}": "ACGT" for n in range(113)})
    rows = "".join(f"{n}\tfish{n}\torder{n % 3}\n" for n in range(113))
    files[f"/{papers.DELUCS_FILES}/Actinopterygii_GT.tsv"] = "\tsequence_id\tcluster_id\n" + rows
    words = [str(tmp_path), "04_Cyprininae", "Actinopterygii", "--server", address]
    assert download.main(words) == 0
    assert load_set(tmp_path, "04_Cyprininae")[1] == ["genus0", "genus1", "genus2"] * 71
    assert load_set(tmp_path, "Actinopterygii")[1][:2] == ["order0", "order1"]
    files.clear()
    assert download.main(words) == 0, "what is there is not fetched again"


@pytest.mark.parametrize(
    ("text", "message"),
    [(labelled_headers(212), "found 212 records"), (labelled_headers(213) + "...", "broke off"), ("", "404")],
    ids=["too few", "cut off", "missing"],
)
def test_a_wrong_download_leaves_nothing(text, message, server, tmp_path, capsys):
    address, files = server
    files[CYPRININAE] = text
    assert download.main([str(tmp_path), "04_Cyprininae", "--server", address]) == 1
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize("study", reproduce.STUDIES)
def test_each_study_is_a_valid_sweep_and_marks_what_it_cannot_run(study, tmp_path, capsys):
    tests, sweeps_of = reproduce.STUDIES[study]
    for config, setting, published in sweeps_of(tests[0]):
        assert len(grid_points(config, {setting: list(published)}, 1)) == len(published)
    reproduce.main([study, str(tmp_path)])
    assert capsys.readouterr().out.count("not run") == len(tests) <= 25


def test_a_study_shows_the_papers_figure_beside_both_votes(fasta, genomes, capsys, monkeypatch):
    fasta.with_suffix(".tsv").write_text("".join(f"{name}\t{label}\n" for name, label in genomes.labels.items()))
    small = partial(DeLUCS, k=4, members=3, epochs=120, learning_rate=0.0005, noise_every=20, noise=0.04)
    monkeypatch.setattr(reproduce, "DeLUCS", small)
    reproduce.main(["delucs", str(fasta.parent), "--sets", "genomes=Dengue", "--baselines"])
    header, _, ours, kmeans, gmm = (line.split(" | ")[1:] for line in capsys.readouterr().out.splitlines())
    row = dict(zip(header, ours, strict=True))
    assert (row["Paper"], kmeans[:3], gmm[0]) == ("99-100", ["kmeans", "", "100.0"], "gmm")
    assert float(row["Label-free vote"]) == float(row["Label-matched vote"]) == 100
