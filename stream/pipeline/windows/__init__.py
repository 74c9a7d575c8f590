"""From events to one row of aggregates for each key and window of event time."""
