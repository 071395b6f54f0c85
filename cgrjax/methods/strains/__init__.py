"""Strains in a multiple alignment: three ways to find them, and what describes them."""
