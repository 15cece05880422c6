"""The student's module, objects and calls, as a check sees them."""
