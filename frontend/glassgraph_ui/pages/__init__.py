"""Whole pages, and the callbacks that wire their panels."""
