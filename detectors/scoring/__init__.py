"""From what baselines and detectors say of a row to one score, and back to the fields to blame."""
