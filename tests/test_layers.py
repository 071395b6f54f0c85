"""Imports go one way, downwards."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cgrjax

ROOT = Path(cgrjax.__file__).parent
LAYERS = [
    {"errors"},
    {"configs", "runtime"},
    {"arrays", "sequences"},
    {"maths"},
    {"align", "features"},
    {"io"},
    {"results"},
    {"ensemble", "scores"},
    {"report"},
    {"jobs"},
    {"__init__", "__main__", "cli", "estimators"},
]
SEE_LABELS = ("job", "result", "report", "curation")
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
MODULES = {path.relative_to(ROOT).with_suffix("").parts: path for path in sorted(ROOT.rglob("*.py"))}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("module", MODULES, ids="/".join)
def test_imports_go_downwards(module):
    for package, *parts in imports(MODULES[module]):
        if package == "cgrjax":
            target = parts[0] if parts else "__init__"
            assert HEIGHTS[target] <= HEIGHTS[module[0]], parts


@pytest.mark.parametrize("module", [module for module in MODULES if module[0] == "jobs"], ids="/".join)
def test_no_job_imports_the_insides_of_another(module):
    for parts in imports(MODULES[module]):
        if parts[:2] == ["cgrjax", "jobs"] and parts[2] != module[1]:
            assert len(parts) <= 4 and ("jobs", *parts[2:]) not in MODULES, parts


def test_clustering_code_cannot_reach_the_labels():
    """Within a job, only its function, result, report and curation may read labels or score against them."""
    for module, path in MODULES.items():
        in_job = module[0] == "jobs" and module[1] in ("cluster", "otu", "strains")
        if module[0] in ("align", "ensemble", "features", "maths") or (in_job and not module[-1].endswith(SEE_LABELS)):
            for parts in imports(path):
                assert parts[1:2] != ["scores"] and parts[1:3] not in (["io", "labels"], ["io", "tables"]), module


@pytest.mark.parametrize(
    "code",
    [
        "import cgrjax.sequences, cgrjax.results, cgrjax.configs.cluster, cgrjax.io.sequences, cgrjax.io.labels",
        "import cgrjax; cgrjax.otu({'a': 'ACGTTGCA' * 9, 'b': 'ACGTTGCA' * 8}, 0.97, labels={'a': 'x'})",
        "from cgrjax.cli.main import main; main(['otu', '--help'])",
        "from cgrjax.cli.main import main; main(['--help']); main(['cluster', '--help'])",
    ],
)
def test_help_and_the_lowest_layer_need_no_jax(code):
    subprocess.run([sys.executable, "-c", f"{code}; import sys; assert 'jax' not in sys.modules"], check=True)
