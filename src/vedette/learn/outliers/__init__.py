"""Estimators that learn from normal rows alone, and say how far a new row departs from them."""
