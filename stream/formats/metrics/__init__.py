"""The formats of monitoring agents. Each module has `recognises(record)` and `read(record)`."""
