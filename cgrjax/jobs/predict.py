"""`cgrjax predict`: place new sequences with a saved model."""

from collections.abc import Callable
from pathlib import Path

from cgrjax.errors import DataError, UsageError
from cgrjax.io.files import PathLike
from cgrjax.io.metadata import MetadataSource, check_metadata
from cgrjax.io.model import read_model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.report.page import write_report
from cgrjax.report.predict import predict_page
from cgrjax.results import Assignments, Result


def predict(
    model: PathLike | Result,
    inputs: Inputs,
    *,
    per_file: bool = False,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Assignments:
    """Place sequences with the model of a result, or of its folder. One unlike anything it knows is "unassigned"."""
    if isinstance(model, Result):
        if model.model is None:
            raise UsageError(f"the result of {model.command} holds no model")
        saved, source = model.model, f"the result of {model.command}"
    else:
        if out is not None and Path(out).resolve() == Path(model).resolve():
            raise DataError(f"{out} holds the model; choose another --out")
        saved, source = read_model(Path(model)), str(model)
    run = Run("predict", out, force=force, model=source, per_file=per_file)
    check_metadata(metadata)
    place = _placer(saved.kind)
    try:
        result, files = place(saved, inputs, per_file=per_file)
    except KeyError as error:
        raise DataError(
            f"{source}: the model is damaged, or not of the kind {saved.kind!r}: it lacks {error}"
        ) from error
    run.read_metadata(metadata, result.ids)
    run.has_read(files, stage="predict")
    if run.out:
        with run.saving() as folder:
            result.write(folder)
            write_report(run, folder, predict_page, result, saved.kind)
    return result


def _placer(kind: str) -> Callable[..., tuple[Assignments, list[Path]]]:
    """The job's `place(model, inputs, per_file=)`. Only that job is imported, since some need JAX and others Numba."""
    place: Callable[..., tuple[Assignments, list[Path]]]
    match kind:
        case "cluster":
            from cgrjax.jobs.cluster import place
        case "train":
            from cgrjax.jobs.classify import place
        case "otu":
            from cgrjax.jobs.otu import place
        case "strains":
            from cgrjax.jobs.strains import place
        case _:
            raise DataError(f"this cgrjax knows no model of the kind {kind!r}; upgrade cgrjax")
    return place
