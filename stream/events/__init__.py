"""From bytes and files to columns."""
