"""One sequence as a signal, and its Fourier magnitudes.

After Jaiswal, Murthy and Narayanan 2024 (doi:10.1093/bioadv/vbae171) and Randhawa, Hill and Kari 2019
(doi:10.1186/s12864-019-5571-y).
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from cgrjax.configs.features import Spectra
from cgrjax.features.batching import unpadded_length
from cgrjax.features.words import encode_words

_DOUBLETS = "AA AT TA AG TT TG AC TC GA CA GT GG CT GC CG CC"
_CODONS = (
    "TTT TTC TTA TTG CTT CTC CTA CTG TCT TCC TCA TCG AGT AGC TAT TAC TAA TAG TGA TGT TGC TGG CCT CCC CCA CCG CAT CAC "
    "CAA CAG CGT CGC CGA CGG AGA AGG ATT ATC ATA ATG ACT ACC ACA ACG AAT AAC AAA AAG GTT GTC GTA GTG GCT GCC GCA GCG "
    "GAT GAC GAA GAG GGT GGC GGA GGG"
)
NUMERIC_MAPS: dict[str, tuple[float, ...]] = {
    "PP": (-1, 1, -1, 1),
    "Real": (-1.5, 0.5, -0.5, 1.5),
    "JustA": (1, 0, 0, 0),
    "JustC": (0, 1, 0, 0),
    "JustG": (0, 0, 1, 0),
    "JustT": (0, 0, 0, 1),
    "AT_CG": (1, -1, -1, 1),
    "Int": (2, 1, 3, 0),
    "IntN": (3, 2, 4, 1),
    "Atomic": (70, 58, 78, 66),
    "EIIP": (0.1260, 0.1340, 0.0806, 0.1335),
    "Doublet": tuple(np.argsort(_DOUBLETS.split()).tolist()),
    "Codons": tuple(np.argsort(_CODONS.split()).tolist()),
}
"""The value of each base, or of each word that starts at a base, in alphabetical order.
Random3 draws from the first three maps, and Random13 from all."""


@partial(jax.jit, static_argnames="mapping")
def numeric_signal(codes: ArrayLike, mapping: str = "PP") -> Array:
    """Codes uint8 [length] as float32 [length]. Words wrap round at the end; an ambiguous one gets the map's mean.

    >>> from cgrjax.sequences import encode
    >>> numeric_signal(encode("ACNGT")).tolist()
    [-1.0, 1.0, 0.0, -1.0, 1.0]
    """
    codes = jnp.asarray(codes, jnp.uint8)
    values = np.array(NUMERIC_MAPS[mapping], np.float32)
    k = len(values).bit_length() // 2
    places = jnp.arange(len(codes))
    following = [codes[(places + offset) % unpadded_length(codes).clip(1)] for offset in range(1, k)]
    return jnp.take(np.append(values, values.mean()), encode_words([codes, *following]), mode="clip")


@partial(jax.jit, static_argnames=("mapping", "window", "shift"))
def window_spectra(
    codes: ArrayLike, mapping: str = "PP", window: int = Spectra.window, shift: int = Spectra.shift
) -> Array:
    """|FFT| float32 [windows, bins] of each window that fits, zero-padded to a power of two, less the Nyquist bin."""
    signal = numeric_signal(codes, mapping)
    num_bins = Spectra(window=window).num_bins
    starts = jnp.arange(0, len(signal) - window + 1, shift)
    if not len(starts):
        return jnp.zeros((0, num_bins), jnp.float32)
    windows = jax.vmap(lambda start: jax.lax.dynamic_slice(signal, (start,), (window,)))(starts)
    return _magnitude(jnp.fft.rfft(windows, 2 * num_bins)[:, :num_bins])


@partial(jax.jit, static_argnames=("length", "mapping"))
def whole_spectrum(codes: ArrayLike, length: int, mapping: str = "PP") -> Array:
    """ML-DSP's |FFT| float32 [length]. A longer signal is cut, and a shorter one extended by its negated mirror."""
    own = unpadded_length(jnp.asarray(codes)).clip(1)
    place = jnp.arange(length) % (2 * own)
    signal = numeric_signal(codes, mapping)[jnp.minimum(place, 2 * own - 1 - place)]
    return _magnitude(jnp.fft.fft(jnp.where(place < own, signal, -signal)))


def _magnitude(values: Array) -> Array:
    return jnp.sqrt(values.real**2 + values.imag**2)  # `abs` guards against overflow, and is slower for it
