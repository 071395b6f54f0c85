"""Barcodes clustered at identity thresholds. Nothing here needs JAX."""
