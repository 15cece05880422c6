"""Handing work in, and reading what came of it."""
