"""Imports go one way, downwards."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cgrjax

ROOT = Path(cgrjax.__file__).parent
LAYERS = [
    {"arrays", "cgroups", "errors"},
    {"alignment", "configs", "parts", "results", "runtime", "sequences", "simulation"},
    {"maths"},
    {"features"},
    {"ensemble", "io", "landmarks"},
    {"methods"},
    {"scoring"},
    {"report"},
    {"api"},
    {"__init__", "__main__", "cli"},
]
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
            if module[0] == target == "methods":
                assert parts[1] == module[1], "no method imports another"
            if module[0] in ("methods", "ensemble", "landmarks"):
                assert target != "io", "methods see no files, and so no labels"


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
