"""Inside tests: pytest in a child of the sandbox, beside the student's code."""
