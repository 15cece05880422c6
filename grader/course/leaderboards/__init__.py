"""Leaderboards: the ranking, the names that students choose, and the export."""
