"""Inverse problems as methods see them: a linear operator on a pixel grid, and its noise."""
