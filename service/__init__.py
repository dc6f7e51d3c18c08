"""Secateur: grow a decision tree once, and serve it at any prune level."""
