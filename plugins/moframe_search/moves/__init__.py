"""The ways in which the search finds new designs, one a file."""
