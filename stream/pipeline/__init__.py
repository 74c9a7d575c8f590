"""One partition's way from records to alerts. Nothing here does I/O or reads a clock."""
