"""Networks, losses, graphs and trees, free of sequences and files."""
