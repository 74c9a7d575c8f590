"""From errors to surprises, and from a rate of pages to a threshold."""
