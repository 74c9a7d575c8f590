"""What people look at: the status page and the report. The browser draws the charts, from numbers alone."""
