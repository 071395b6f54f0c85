# The README's commands, for those who have `just`.

bin := ".venv/bin"

# Install into .venv, with the development tools
setup:
    python3 -m venv .venv
    {{bin}}/pip install --constraint .ci/constraints.txt --editable ".[dev]"

# Cluster simulated genomes
demo: setup
    {{bin}}/cgrjax demo

# Run the tests
test: setup
    {{bin}}/pytest -n auto

# Lint and check types
check: setup
    {{bin}}/ruff check .
    {{bin}}/ruff format --check .
    {{bin}}/mypy

# Everything that CI does, in a fresh environment
ci:
    .ci/run
