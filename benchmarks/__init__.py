"""Secateur beside its peers. docs/performance.md says how to run these."""
