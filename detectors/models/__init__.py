"""Detectors that are fitted to a window of rows, and judge each row as a whole."""
