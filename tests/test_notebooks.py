"""The notebooks run from top to bottom, on simulated data and on a user's files."""

import importlib.util
import re
import shutil
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell

import cgrjax

FOLDER = Path(__file__).parents[1] / "experiments" / "notebooks"
REPORTS = {"cluster": 2, "sweep": 2, "classify": 4, "genotyping": 2, "curating": 1, "dereplicating": 2, "amplicons": 1}


def code_cells(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Run a notebook with some of its form's fields filled in. Returns its variables, and what it asked of pip."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it

    def execute(name, cells=None, **fields):
        shell, installed = InteractiveShell(), []
        shell.register_magic_function(lambda line: installed.append(line), magic_name="pip")
        for cell in code_cells(name)[:cells]:
            source = cell.source
            for field, value in fields.items():
                source = re.sub(rf"(?m)^{field} = .*# @param.*", f"{field} = {value!r}", source)
            shell.run_cell(source, silent=True).raise_error()
        return shell.user_ns, installed

    return execute


def test_every_notebook_is_tested():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(REPORTS)


@pytest.mark.parametrize("name", REPORTS)
def test_a_notebook_keeps_no_output_and_uses_only_the_public_api(name):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(name))
    code = "\n".join(cell.source for cell in code_cells(name))
    assert set(re.findall(r"\bcgrjax\.(\w+)", code)) <= {*cgrjax.__all__, "configs", "ensemble", "features"}
    assert code.count("SOURCE = ") == code.count("%pip") == 1


@pytest.mark.parametrize("name", REPORTS)
def test_a_notebook_installs_from_its_source_and_packs_its_reports(name, execute, tmp_path):
    _, installed = execute(name, SOURCE="my wheel.whl")
    assert len(installed) == 1 and installed[0].startswith('install --quiet "my wheel.whl" "jax[')
    (archive,) = tmp_path.glob("*.zip")
    with zipfile.ZipFile(archive) as files:
        assert sum(path.endswith("report.html") for path in files.namelist()) == REPORTS[name]


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize(
    ("present", "extra"),
    [
        ([], "cpu"),
        (["nvidia-smi"], "cuda12"),
        (["jax_cuda12_plugin"], "cuda12"),
        (["jax_cuda13_plugin", "nvidia-smi"], "cuda13"),
        (["libtpu"], "tpu"),
    ],
)
def test_a_notebook_upgrades_the_plugin_of_its_runtime(name, present, extra, execute, monkeypatch):
    find_spec = importlib.util.find_spec

    def find_plugin(module, *rest):
        return module in present if module.startswith(("jax_cuda", "libtpu")) else find_spec(module, *rest)

    monkeypatch.setattr(importlib.util, "find_spec", find_plugin)
    monkeypatch.setattr(shutil, "which", lambda program: program in present)
    assert execute(name, cells=1, SOURCE="x.whl")[1] == [f'install --quiet "x.whl" "jax[{extra}]"']


def test_a_notebook_clusters_the_users_file_and_installs_nothing_unasked(execute, fasta, genomes):
    variables, installed = execute("cluster", SEQUENCES=fasta.name, CLUSTERS=3)
    assert variables["result"].ids == list(genomes.sequences) and len(variables["result"].profiles) == 3
    assert not installed
