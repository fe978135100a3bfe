"""One module per group of figures. Each has measure(programs) and a row in the table of run.py."""
