"""A saved model: `model.json` beside `model.safetensors`."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cgrjax.arrays import Arrays
from cgrjax.errors import DataError
from cgrjax.io.files import open_output
from cgrjax.io.text import write_json

FORMAT_VERSION = 1
DESCRIPTION, ARRAYS = "model.json", "model.safetensors"


@dataclass(frozen=True)
class Model:
    """What `cgrjax predict` needs: arrays plus JSON."""

    kind: str
    settings: dict[str, Any]
    arrays: Arrays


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
