"""The methods of `cgrjax cluster`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from cgrjax.configs.common import Settings, choose_method
from cgrjax.errors import require

FeatureName = Literal["spaced", "kmers", "supervectors", "mldsp"]
DEFAULT_LANDMARKS = 2048
MOST_LANDMARKS = 8192


@dataclass(frozen=True)
class ClusterMethod(Settings):
    name: ClassVar[str]
    sweepable: ClassVar[tuple[str, ...]] = ()
    """The settings that change no array's shape, so that `cgrjax sweep` can vary them in one program."""
    finds_count: ClassVar[bool] = False
    """Whether it runs without a number of clusters. The others get the one that the landmarks' tree suggests."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        require(not callable(kwargs.get("features")), "give a function to `cgrjax.cluster(..., features=)` itself")
        return super().__new__(cls, *args, **kwargs)

    def describe(self) -> object:
        """What `run.json` and the checkpoints know this method by."""
        return self

    def sweep_settings(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.sweepable}

    def with_settings(self, settings: Mapping[str, float]) -> Self:
        return replace(self, **settings)


@dataclass(frozen=True)
class OnLandmarks(ClusterMethod):
    """Learns from a sample of the distinct sequences, and sees neither input order nor strand."""

    features: FeatureName = "spaced"
    """What is compared: corrected spaced words, raw 6-mer frequencies, or SpecGMM's or ML-DSP's spectra."""
    landmarks: int = DEFAULT_LANDMARKS
    """The most sequences to learn from. The others are placed by their similarity to these."""

    def __post_init__(self) -> None:
        require(16 <= self.landmarks <= MOST_LANDMARKS, f"--landmarks must be from 16 to {MOST_LANDMARKS}")


@dataclass(frozen=True)
class Consensus(OnLandmarks):
    """Several trees, each from half of the words, that vote on one."""

    name = "consensus"

    members: int = 5
    """Members of the ensemble."""
    size_weight: float = 0.04
    """How much a group's size counts beside its distance. The members' own weights range from 0 to twice this."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.members > 0, "--members must be at least 1")
        require(0 <= self.size_weight <= 1, "--size-weight must be from 0 to 1")


@dataclass(frozen=True)
class Contrastive(Consensus):
    """Trees that vote, each with a network that learns which fragments belong together."""

    name = "contrastive"
    sweepable = ("alpha", "temperature", "learning_rate", "size_weight")

    steps: int = 150
    """Training steps."""
    learning_rate: float = 0.01
    """Adam's first step size, which falls to zero along a cosine."""
    alpha: float = 0.8
    """The share of the training pairs that are two fragments of one sequence. The others are from two relatives."""
    temperature: float = 1.0
    """Temperature of the contrastive loss."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.steps > 0, "--steps must be at least 1")
        require(0 <= self.alpha <= 1, "--alpha must be from 0 to 1")
        require(self.learning_rate > 0 and self.temperature > 0, "rates and temperatures must be above 0")


@dataclass(frozen=True)
class Graph(OnLandmarks):
    """One spectral cut of the neighbour graph."""

    name = "graph"


@dataclass(frozen=True)
class KMeans(ClusterMethod):
    """The usual baseline: k-means on word frequencies."""

    name = "kmeans"

    features: FeatureName = "kmers"
    """What is compared: raw 6-mer frequencies, corrected spaced words, or SpecGMM's or ML-DSP's spectra."""


@dataclass(frozen=True)
class GMM(KMeans):
    """The other baseline of the DeLUCS paper: a Gaussian mixture with full covariances."""

    name = "gmm"


@dataclass(frozen=True)
class OnMimics(ClusterMethod):
    """What the published networks share. Each of them sets its own defaults."""

    word_lengths: ClassVar[range] = range(1, 9)

    k: int = 6
    """Word length."""
    members: int = 5
    """Networks in the ensemble."""
    epochs: int = 150
    """Passes over the training pairs."""
    batch_size: int = 512
    """The most pairs in a batch."""

    def __post_init__(self) -> None:
        lengths = self.word_lengths
        require(self.k in lengths, f"--k must be from {lengths[0]} to {lengths[-1]} for {self.name}, not {self.k}")
        self.check("members epochs", lambda count: count >= 1, "at least 1")
        self.check("batch_size", lambda count: count >= 2, "at least 2")
        self.check(" ".join(self.sweepable), lambda value: 0 <= value < float("inf"), "0 or more")
        self.check("learning_rate", lambda rate: rate > 0, "above 0")

    def check(self, names: str, holds: Callable[[float], bool], wanted: str) -> None:
        for name in names.split():
            value = getattr(self, name)
            require(holds(value), f"--{name.replace('_', '-')} must be {wanted}, not {value}")


@dataclass(frozen=True)
class CGRclust(OnMimics):
    """Twin-contrastive CNNs on FCGR images (Alipour, Hill and Kari 2024). Slow without a GPU."""

    name = "cgrclust"
    word_lengths = range(5, 9)
    sweepable = (
        *("alpha", "temperature", "cluster_temperature", "learning_rate", "weight_decay", "decay_factor"),
        *("decay_steps", "weak_mutation", "strong_mutation", "weak_fragment", "strong_fragment"),
    )

    alpha: float = 0.7
    """Weight of the instance loss; the cluster loss gets the rest."""
    temperature: float = 0.1
    """Temperature of the instance loss."""
    cluster_temperature: float = 1.0
    """Temperature of the cluster loss."""
    learning_rate: float = 7e-5
    """Adam's first step size."""
    weight_decay: float = 1e-4
    """This times each parameter is added to its gradient."""
    decay_factor: float = 0.9
    """The step size is multiplied by this every --decay-steps batches."""
    decay_steps: int = 200
    """Batches between two falls of the step size."""
    augmentation: Literal["mutation", "fragment"] = "mutation"
    """How the weak and the strong mimic of each sequence are made."""
    weak_mutation: float = 1e-4
    """Transitions per site in the weak mimic. Transversions are half as frequent."""
    strong_mutation: float = 1e-2
    """The same for the strong mimic."""
    weak_fragment: float = 0.95
    """With --augmentation fragment, the share of a sequence that the weak mimic keeps."""
    strong_fragment: float = 0.6
    """The same for the strong mimic."""
    vote: Literal["soft", "hard"] = "soft"
    """Average the members' probabilities, or count their answers."""
    channels: int = 128
    """Channels of both convolutions."""
    width: int = 512
    """Width of the dense layers."""
    embedding_size: int = 128
    """Outputs of the instance head."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check("alpha", lambda weight: weight <= 1, "from 0 to 1")
        self.check("temperature cluster_temperature", lambda value: value > 0, "above 0")
        self.check("decay_steps channels width embedding_size", lambda count: count >= 1, "at least 1")
        self.check("weak_mutation strong_mutation", lambda rate: rate <= 0.5, "from 0 to 0.5")
        self.check("weak_fragment strong_fragment decay_factor", lambda share: 0 < share <= 1, "above 0 and at most 1")


@dataclass(frozen=True)
class OnFrequencies(OnMimics):
    mimics: int = 3
    """Training pairs for each sequence."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check("mimics", lambda count: count >= 1, "at least 1")
        self.check("transition transversion", lambda rate: rate <= 0.5, "from 0 to 0.5")


@dataclass(frozen=True)
class DeLUCS(OnFrequencies):
    """Dense networks that give a sequence and its mimics the same cluster (Millán Arias et al. 2022)."""

    name = "delucs"
    sweepable = ("balance", "learning_rate", "transition", "transversion", "noise", "noise_every")

    members: int = 10
    """Networks in the ensemble."""
    balance: float = 2.5
    """λ of the IIC loss. Higher values push clusters to equal sizes."""
    learning_rate: float = 5e-5
    """Adam's step size."""
    transition: float = 1e-4
    """Transitions per site in a mimic."""
    transversion: float = 5e-5
    """Transversions per site in a mimic."""
    noise: float = 0.09
    """Standard deviation of the noise that is added to all parameters."""
    noise_every: int = 50
    """Epochs between two additions of noise."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check("noise_every", lambda count: count >= 1, "at least 1")


@dataclass(frozen=True)
class IDeLUCS(OnFrequencies):
    """DeLUCS with a contrastive loss and a k-means vote (Millán Arias, Hill and Kari 2023)."""

    name = "idelucs"
    finds_count = True
    sweepable = ("balance", "iic_weight", "temperature", "learning_rate", "weight_decay", "transition", "transversion")

    epochs: int = 100
    """Passes over the training pairs."""
    batch_size: int = 256
    """The most pairs in a batch."""
    network: Literal["linear", "small"] = "linear"
    """The DeLUCS network, or a smaller one on words merged with their reverse complements."""
    balance: float = 2.8
    """λ of the IIC loss. Higher values push clusters to equal sizes; try 1.2 for unequal groups."""
    iic_weight: float = 0.25
    """Weight of the IIC loss; the contrastive loss gets the rest."""
    temperature: float = 0.85
    """Temperature of the contrastive loss."""
    learning_rate: float = 1e-3
    """RMSprop's step size."""
    weight_decay: float = 0.01
    """This times each parameter is added to its gradient."""
    transition: float = 1e-2
    """Transitions per site in a mimic."""
    transversion: float = 5e-3
    """Transversions per site in a mimic."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check("iic_weight", lambda weight: weight <= 1, "from 0 to 1")
        self.check("temperature", lambda value: value > 0, "above 0")


CLUSTER_METHODS: dict[str, type[ClusterMethod]] = {
    method.name: method for method in (Contrastive, CGRclust, DeLUCS, IDeLUCS, Consensus, Graph, KMeans, GMM)
}
"""The default comes first."""


def choose_cluster_method(method: str | ClusterMethod) -> ClusterMethod:
    """A user's own `Network` is a method too, though it has no place in the table."""
    if isinstance(method, ClusterMethod) and hasattr(method, "name"):
        return method
    return choose_method(method, CLUSTER_METHODS)
