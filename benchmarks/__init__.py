"""Side-by-side measurements. Run them from the repository's root, while nothing else runs."""
