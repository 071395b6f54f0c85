"""The word index and the aligner. Nothing here needs JAX."""
