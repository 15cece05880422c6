"""The demo course: made once, in a database of its own, and graded for real. Each feature has a module here."""
