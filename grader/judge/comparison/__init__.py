"""Compares a result with the expected one, and shows both."""
