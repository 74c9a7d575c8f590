"""Snapshots of a pipeline."""
