"""Settings, and the small languages of rules, conditions and aggregates."""
