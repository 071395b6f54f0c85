import jax
import numpy as np
import pytest

from cgrjax.ensemble.convolution import by_fourier, convolve, directly, output_side


def by_loops(images, kernel):
    padded, side = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)]), output_side(images.shape[1], len(kernel))
    maps = np.zeros((len(images), side, side, kernel.shape[-1]))
    for row, column in np.ndindex(side, side):
        maps[:, row, column] = np.tensordot(
            padded[:, 2 * row :, 2 * column :][:, : len(kernel), : len(kernel)], kernel, 3
        )
    return maps


@pytest.mark.parametrize(("side", "size"), [(14, 7), (62, 7), (8, 3)])
def test_fourier_form_equals_the_definition(side, size):
    rng = np.random.default_rng(side)
    images, kernel = rng.normal(size=(2, side, side, 3)), rng.normal(size=(size, size, 3, 2))
    np.testing.assert_allclose(jax.jit(by_fourier)(images, kernel), by_loops(images, kernel), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_vmapped_values_and_gradients_equal_those_of_lax(channels):
    rng = np.random.default_rng(0)
    images, kernels = rng.normal(size=(2, 3, 14, 14, channels)), rng.normal(size=(2, 7, 7, channels, 4))
    weights = rng.normal(size=(3, 5, 5, 4))

    def mapped(convolution):
        return jax.jit(jax.vmap(jax.value_and_grad(lambda *x: (convolution(*x) * weights).sum(), argnums=(0, 1))))

    ours = mapped(convolve).lower(images, kernels)
    assert "stablehlo.convolution" not in ours.as_text(), "a grouped convolution is many times slower"
    found, expected = ours.compile()(images, kernels), mapped(directly)(images, kernels)
    jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, atol=1e-3), found, expected)
