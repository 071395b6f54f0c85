"""CGRclust's network, loss and optimiser in plain PyTorch: the obvious twin for tests and timings.

python experiments/cgrclust_twin.py tests/data/cgrclust_twin.npz

saves what one step of a narrow twin gives, so that the tests need no PyTorch.
"""

import math
import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Twin(nn.Module):
    def __init__(self, num_clusters: int, channels: int = 128, width: int = 512, embedding_size: int = 128) -> None:
        """For images of side 64."""
        super().__init__()
        self.channels = channels
        layers = []
        for inputs in (1, channels):
            layers += [nn.Conv2d(inputs, channels, 7, stride=2, padding=1), nn.ReLU(), nn.BatchNorm2d(channels)]
        self.maps = nn.Sequential(*layers, nn.MaxPool2d(2))
        self.hidden = nn.Linear(channels * 6**2, width)
        self.instances = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, embedding_size))
        self.clusters = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, num_clusters))

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.hidden(self.maps(images[:, None]).flatten(1))
        return functional.normalize(self.instances(hidden)), self.clusters(hidden).softmax(dim=1)

    def as_flax(self, read=lambda parameter: parameter) -> dict:
        """The parameters, or what `read` takes from each, laid out as `TwinHeadCNN` has them."""

        def array(parameter: torch.Tensor) -> np.ndarray:
            return read(parameter).detach().numpy().copy()

        tree = {}
        for number, (convolution, norm) in enumerate(zip(self.maps[0:6:3], self.maps[2:6:3], strict=True)):
            kernel = array(convolution.weight).transpose(2, 3, 1, 0)
            tree[f"Convolution_{number}"] = {"kernel": kernel, "bias": array(convolution.bias)}
            tree[f"BatchNorm_{number}"] = {"scale": array(norm.weight), "shift": array(norm.bias)}
        for number, layer in enumerate([self.hidden, *self.instances[::2], *self.clusters[::2]]):
            tree[f"Dense_{number}"] = {"kernel": array(layer.weight).T, "bias": array(layer.bias)}
        # PyTorch flattens the channels first, and Flax flattens them last.
        kernel = tree["Dense_0"]["kernel"]
        tree["Dense_0"]["kernel"] = kernel.reshape(self.channels, 6**2, -1).swapaxes(0, 1).reshape(kernel.shape)
        return tree

    def running(self) -> dict:
        moments = [torch.stack([norm.running_mean, norm.running_var]).numpy() for norm in self.maps[2:6:3]]
        return {f"BatchNorm_{number}": {"moments": own} for number, own in enumerate(moments)}


def nce(first: torch.Tensor, second: torch.Tensor, temperature: float) -> torch.Tensor:
    vectors = functional.normalize(torch.cat([first, second]))
    logits = (vectors @ vectors.T / temperature).masked_fill(torch.eye(len(vectors), dtype=bool), -math.inf)
    return functional.cross_entropy(logits, torch.arange(len(vectors)).roll(len(first)))


def adam(twin: Twin) -> torch.optim.Adam:
    return torch.optim.Adam(twin.parameters(), lr=7e-5, weight_decay=1e-4)


def step(twin: Twin, optimiser: torch.optim.Adam, weak: torch.Tensor, strong: torch.Tensor) -> float:
    """One update, and the loss before it. The gradients stay in the parameters."""
    (z, y), (other_z, other_y) = twin(weak), twin(strong)
    imbalance = sum(math.log(len(p)) + (p * p.log()).sum() for p in (y.mean(dim=0), other_y.mean(dim=0)))
    loss = 0.7 * nce(z, other_z, 0.1) + 0.3 * (nce(y.T, other_y.T, 1.0) + imbalance)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def record_step() -> dict[str, np.ndarray]:
    """The arrays before and after one step, under names such as "gradients/Dense_0/bias"."""
    torch.manual_seed(0)
    twin = Twin(3, channels=4, width=16, embedding_size=8)
    views = torch.randint(-8, 9, (2, 6, 64, 64)) / 4  # few values, so that the file is small
    trees = {"before": twin.as_flax(), "running_before": twin.running()}
    loss = step(twin, adam(twin), *views)
    trees |= {"after": twin.as_flax(), "running_after": twin.running()}
    trees["gradients"] = twin.as_flax(lambda parameter: parameter.grad)
    embedding, probabilities = (output.detach().numpy() for output in twin.eval()(views[0]))
    arrays = {"views": views.numpy(), "loss": np.array(loss), "embedding": embedding, "probabilities": probabilities}
    for part, tree in trees.items():
        arrays |= {f"{part}/{layer}/{name}": array for layer, own in tree.items() for name, array in own.items()}
    return arrays


if __name__ == "__main__":
    np.savez_compressed(sys.argv[1], **record_step())
