"""The data sets that are asked for by name: public ones and generated ones."""
