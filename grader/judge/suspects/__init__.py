"""Finds the line that is probably at fault, after the score has been given."""
