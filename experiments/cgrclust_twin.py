"""CGRclust's network, loss and optimiser in plain PyTorch: the obvious twin for tests and timings."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Twin(nn.Module):
    def __init__(self, num_clusters: int, pooled_side: int = 6) -> None:
        super().__init__()
        layers = []
        for channels in (1, 128):
            layers += [nn.Conv2d(channels, 128, 7, stride=2, padding=1), nn.ReLU(), nn.BatchNorm2d(128)]
        self.maps = nn.Sequential(*layers, nn.MaxPool2d(2))
        self.hidden = nn.Linear(128 * pooled_side**2, 512)
        self.instances = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 128))
        self.clusters = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, num_clusters))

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
        tree["Dense_0"]["kernel"] = tree["Dense_0"]["kernel"].reshape(128, -1, 512).swapaxes(0, 1).reshape(-1, 512)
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
