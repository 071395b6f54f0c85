"""Frozen settings. They supply the flags, the help and every default."""
