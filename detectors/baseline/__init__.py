"""What is normal for each series, which is one field of one key."""
