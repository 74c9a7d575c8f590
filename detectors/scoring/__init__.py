"""From the readings of a row to its score."""
