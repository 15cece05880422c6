"""The rules of a course: accounts, assignments, submissions and grades."""
