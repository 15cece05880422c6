"""Runs a lab's checks against a sandboxed file, and scores and explains the result."""
