"""Runs a lab's checks on one file, under pytest."""
