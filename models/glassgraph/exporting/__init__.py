"""Explanations and predictions as files, and as objects of other libraries."""
