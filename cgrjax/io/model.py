"""A saved model: `model.json` beside `model.safetensors`."""

import json
import zlib
from dataclasses import dataclass, is_dataclass
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cgrjax.arrays import Arrays
from cgrjax.errors import DataError
from cgrjax.io.files import open_output
from cgrjax.io.text import write_json

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
ARRAYS = "model.safetensors"

Record = TypeVar("Record")


@dataclass(frozen=True)
class Model:
    """What `cgrjax predict` needs: arrays plus JSON."""

    kind: str
    settings: dict[str, Any]
    arrays: Arrays


def to_arrays(record: Any = None, **parts: Any) -> Arrays:
    """The fields of a named tuple, dataclass or dictionary by their names, and those of each part as "part.field".

    A field that is None is left out.

    >>> to_arrays({"radius": 2.0, "edge": None}, library={"ends": [0, 5]})
    {'radius': array(2.), 'library.ends': array([0, 5])}
    """
    fields = record._asdict() if hasattr(record, "_asdict") else vars(record) if is_dataclass(record) else record or {}
    arrays = {name: np.asarray(value) for name, value in fields.items() if value is not None}
    for part, own in parts.items():
        arrays |= {f"{part}.{name}": value for name, value in to_arrays(own).items()}
    return arrays


def part_of(arrays: Arrays, part: str) -> Arrays:
    return {name.removeprefix(f"{part}."): value for name, value in arrays.items() if name.startswith(f"{part}.")}


def from_arrays(kind: type[Record], arrays: Arrays, **others: Any) -> Record:
    """A named tuple or dataclass from the arrays that are named as its fields, and the `others`.

    A field that an older model lacks takes its default; without one, that is a KeyError.
    """
    for name, field in signature(kind).parameters.items():
        if name not in others and (name in arrays or field.default is field.empty):
            others[name] = arrays[name]
    return kind(**others)


def write_model(folder: Path, model: Model) -> None:
    arrays = save({name: np.asarray(array, order="C") for name, array in model.arrays.items()})
    with open_output(folder / ARRAYS) as stream:
        stream.write(arrays)
    description = {"format_version": FORMAT_VERSION, "kind": model.kind, "crc32": zlib.crc32(arrays)}
    write_json(folder / DESCRIPTION, description | {"settings": model.settings})


def read_model(folder: Path) -> Model:
    if not (folder / DESCRIPTION).is_file():
        raise DataError(f"{folder}: no saved model there ({DESCRIPTION} is missing)")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format_version"] <= FORMAT_VERSION:
            arrays = (folder / ARRAYS).read_bytes()
            if zlib.crc32(arrays) != description["crc32"]:
                raise ValueError(f"{ARRAYS} does not match its checksum")
            return Model(description["kind"], description["settings"], load(arrays))
    except (FileNotFoundError, KeyError, SafetensorError, TypeError, ValueError) as error:
        raise DataError(f"{folder}: the model is damaged ({error})") from error
    raise DataError(
        f"{folder}: the model has format {description['format_version']}, and this cgrjax reads up to "
        f"{FORMAT_VERSION}; upgrade cgrjax"
    )
