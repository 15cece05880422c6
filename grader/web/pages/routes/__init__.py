"""One module for each subject. A route opens a transaction, calls `grader.course`, and renders or redirects."""
