"""Regrade requests. The code calls them disputes, since a regrade is a new run of the whole class."""
