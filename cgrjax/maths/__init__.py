"""Networks, losses, graphs and metrics, free of sequences and files."""
