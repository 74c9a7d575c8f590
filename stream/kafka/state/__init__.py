"""What a group remembers, in its compacted state topic."""
