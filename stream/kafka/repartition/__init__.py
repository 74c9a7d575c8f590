"""For an input topic that is not partitioned by the key: its records first go to an internal topic that is."""
