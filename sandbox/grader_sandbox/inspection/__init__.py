"""Edits and traces functions in place, to find a faulty line. The judge does the same to the reference."""
