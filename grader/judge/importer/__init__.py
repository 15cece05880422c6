"""`grader lab import`: makes a lab of a course's repository or an Otter assignment."""
