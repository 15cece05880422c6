"""The judge's side of inside tests: what enters the sandbox for them, and running them there."""
