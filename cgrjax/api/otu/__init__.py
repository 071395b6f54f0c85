"""`cgrjax otu`: cluster barcodes at identity thresholds, and place new ones."""

from cgrjax.api.otu.clustering import otu
from cgrjax.api.otu.placing import place

__all__ = ["otu", "place"]
