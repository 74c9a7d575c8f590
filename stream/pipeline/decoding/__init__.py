"""From records to tables, one module for each kind of input."""
