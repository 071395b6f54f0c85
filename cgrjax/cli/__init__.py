"""The command line: flags in, one call of the API, one summary out."""
