"""Courses, their members, and the files that go to and from a learning management system."""
