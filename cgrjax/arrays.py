"""Names for the NumPy arrays that every layer passes around. Docstrings give their shapes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]
