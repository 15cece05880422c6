"""What staff mark by hand: rubrics, marks, who marks what next, and marking a named mistake once."""
