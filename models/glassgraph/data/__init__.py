"""The ways to get a Graph: readers of files, tables, databases and molecules, and the catalogue of data sets."""
