"""From the bytes of records and files to rows."""
