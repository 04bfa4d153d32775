"""What the cells of a column are, and what its name suggests: the one place, for tables and databases alike."""
