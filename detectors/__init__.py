"""Anomaly detection on arrays. Nothing here does I/O or reads a clock, and a higher score is always odder."""
