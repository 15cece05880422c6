"""Assignments: their lab version, their policy and the points of their checks."""
