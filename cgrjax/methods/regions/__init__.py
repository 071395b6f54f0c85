"""Regions of sequences: where they lie, and what in them marks a class."""
