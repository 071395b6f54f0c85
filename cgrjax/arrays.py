"""Names for the NumPy arrays that every layer passes around. Docstrings give their shapes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]

Arrays = dict[str, NDArray[Any]]
