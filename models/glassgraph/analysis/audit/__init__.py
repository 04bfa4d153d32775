"""Checking a model before it is relied on."""

from glassgraph.analysis.audit.auditing import audit

__all__ = ["audit"]
