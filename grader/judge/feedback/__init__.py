"""Compares results, and says what is wrong with them and why."""
