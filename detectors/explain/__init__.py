"""Attribution and expected ranges, as plain data."""
