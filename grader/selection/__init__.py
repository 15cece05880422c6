"""Chooses a lab's files from what a student sent. The server, `grader grade` and `grader submit` all use it."""
