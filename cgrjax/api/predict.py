"""`cgrjax predict`: place new sequences with a saved model."""

from importlib import import_module
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.files import PathLike
from cgrjax.io.model import read_model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.text import write_assignments
from cgrjax.report.page import write_report
from cgrjax.report.predict import predict_page
from cgrjax.results import Assignments

KINDS = ("cluster", "train", "otu", "strains")
"""The commands that save a model. Each one's module has `place(model, inputs, per_file=)`,
which returns the assignments and the files that it read."""


def predict(
    model: PathLike,
    inputs: Inputs,
    *,
    per_file: bool = False,
    out: PathLike | None = None,
    force: bool = False,
) -> Assignments:
    """Place sequences with the model in the folder `model`. One unlike anything it knows is "unassigned"."""
    if out is not None and Path(out).resolve() == Path(model).resolve():
        raise DataError(f"{out} holds the model; choose another --out")
    run = Run("predict", out, force=force, model=model, per_file=per_file)
    saved = read_model(Path(model))
    if saved.kind not in KINDS:
        raise DataError(f"{model}: this cgrjax knows no model of the kind {saved.kind!r}; upgrade cgrjax")
    try:
        result, files = import_module(f"cgrjax.api.{saved.kind}").place(saved, inputs, per_file=per_file)
    except KeyError as error:
        raise DataError(
            f"{model}: the model is damaged, or not of the kind {saved.kind!r}: it lacks {error}"
        ) from error
    run.has_read(files, stage="predict")
    if run.out:
        with run.saving() as folder:
            write_assignments(folder, result)
            write_report(run, folder, predict_page, result, saved.kind)
    return result
