"""Says why a check failed: known mistakes, patterns in a mismatch, and root causes."""
