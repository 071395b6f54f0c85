"""Groups, trees, graphs and mixtures that two jobs or more use. They know no sequences and no files."""
