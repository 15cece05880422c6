"""What runs inside the sandbox. It imports nothing from `grader`, and holds no check or reference."""
