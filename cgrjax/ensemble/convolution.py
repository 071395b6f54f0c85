"""CGRclust's convolution, with stride 2 and a border of one zero, in a form that stays fast under `vmap`.

`vmap` turns `lax.conv` into a grouped convolution, for which XLA has no good CPU kernel.
So on a CPU the convolution has its own batching rule, and a wide one goes through the Fourier domain.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from numpy.typing import NDArray

# Gauss multiplies two complex numbers with three real products. Each factor is Re(coefficient · number).
IMAGE_FACTORS = (1 - 1j, 1, -1j)
KERNEL_FACTORS = (1, 1j - 1, 1 + 1j)
PRODUCT_FACTORS = (1 - 1j, -1j, -1)

Convolution = Callable[[Array, Array], Array]


def convolve(images: Array, kernel: Array) -> Array:
    """Correlate images [batch, side, side, in] of even side with a kernel [size, size, in, out] of odd size."""
    if jax.default_backend() != "cpu":
        return directly(images, kernel)
    return (by_patches if images.shape[-1] == 1 else _in_turns(by_fourier))(images, kernel)


def output_side(side: int, size: int) -> int:
    return (side + 2 - size) // 2 + 1


def _in_turns(convolution: Convolution) -> Convolution:
    """The same function, but under `vmap` the members take turns, forwards and backwards."""
    forwards = jax.custom_vjp(lambda images, kernel: sequential_vmap(convolution)(images, kernel))
    backwards = sequential_vmap(lambda inputs, cotangent: jax.vjp(convolution, *inputs)[1](cotangent))
    forwards.defvjp(lambda *inputs: (forwards(*inputs), inputs), lambda *given: backwards(*given))
    return forwards


def directly(images: Array, kernel: Array) -> Array:
    return lax.conv_general_dilated(images, kernel, (2, 2), [(1, 1)] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def by_patches(images: Array, kernel: Array) -> Array:
    """One product for each image, with a copy of every patch. That is small for one input channel."""
    side = output_side(images.shape[1], len(kernel))
    places = 2 * np.arange(side)[:, None] + np.arange(len(kernel))
    patches = jnp.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])[:, places[:, None, :, None], places[None, :, None, :]]
    kernels = jnp.broadcast_to(kernel, (len(images), *kernel.shape)).reshape(len(images), -1, kernel.shape[-1])
    return (patches.reshape(len(images), side**2, -1) @ kernels).reshape(len(images), side, side, -1)


def by_fourier(images: Array, kernel: Array) -> Array:
    """One matrix product for each frequency: a fifth of the multiplications, for CGRclust's second layer."""
    # Folding each 2 by 2 block of pixels into the channels makes the stride 1. With a zero in front
    # of the kernel, the border is a whole block: the blocks lie at the places from 1 on, and 0 is empty.
    blocks = _fold(images)
    taps = _fold(jnp.pad(kernel, [(1, 0), (1, 0), (0, 0), (0, 0)]).transpose(3, 0, 1, 2))
    period = len(blocks) + 1
    waves = np.exp(-2j * np.pi * np.outer(np.arange(period), np.arange(period)) / period)
    image_waves = waves[:, 1:]
    kernel_waves = waves[:, : len(taps)]
    output_waves = waves[:, : output_side(images.shape[1], len(kernel))]

    # One row of frequencies at a time, so that the spectra stay in the cache.
    @jax.checkpoint
    def multiply(rows: tuple[Array, Array]) -> Array:
        image_row = _transform(_along_rows(image_waves, IMAGE_FACTORS), rows[0], axes=2)
        kernel_row = _transform(_along_rows(kernel_waves, KERNEL_FACTORS), rows[1], axes=2)
        inverse = _along_rows(output_waves, PRODUCT_FACTORS).transpose(1, 2, 0)
        return _transform(inverse, jnp.einsum("fbi,foi->fbo", image_row, kernel_row), axes=1)

    rows = _transform(_down_columns(image_waves), blocks, axes=1), _transform(_down_columns(kernel_waves), taps, axes=1)
    # Each row of frequencies also stands for its mirror image, unless it is its own.
    weights = np.where(2 * np.arange(period) % period, 2, 1)[:, None] / period**2
    inverse = _down_columns(weights * output_waves).transpose(2, 0, 1)
    return _transform(inverse, lax.map(multiply, rows), axes=2).transpose(2, 0, 1, 3)


def _fold(images: Array) -> Array:
    """[batch, 2h, 2h, channels] gives [h, h, batch, 4 · channels]."""
    batch = len(images)
    half = images.shape[1] // 2
    return images.reshape(batch, half, 2, half, -1).transpose(1, 3, 0, 2, 4).reshape(half, half, batch, -1)


def _down_columns(waves: NDArray[np.inexact]) -> NDArray[np.float64]:
    """The DFT of real values, as a matrix [period / 2 + 1, (real, imaginary), places]."""
    return np.stack([waves.real, waves.imag], axis=1)[: len(waves) // 2 + 1]


def _along_rows(waves: NDArray[np.complex128], factors: tuple[complex, ...]) -> NDArray[np.float64]:
    """Gauss's factors of the DFT of complex values, as a matrix [3 · period, (real, imaginary), places]."""
    waves = np.concatenate([factor * waves for factor in factors])
    return np.stack([waves.real, -waves.imag], axis=1)


def _transform(matrix: NDArray[np.float64], values: Array, *, axes: int) -> Array:
    """`tensordot`, with a gradient of the same form. The one that JAX derives transposes the large operand."""
    transposed = np.moveaxis(matrix, range(-axes, 0), range(axes))

    @jax.custom_gradient
    def product(values: Array) -> tuple[Array, object]:
        return jnp.tensordot(matrix, values, axes), lambda back: jnp.tensordot(transposed, back, matrix.ndim - axes)

    return product(values)
