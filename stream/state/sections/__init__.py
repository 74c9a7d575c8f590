"""What each part of a pipeline stores. A stored name is part of the format, whatever the class calls it."""
