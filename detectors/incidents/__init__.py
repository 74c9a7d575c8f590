"""State machines for outliers, limits and silence."""
