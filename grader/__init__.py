"""A self-hosted autograder for machine-learning labs."""
