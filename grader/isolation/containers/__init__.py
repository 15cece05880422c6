"""The `docker` launcher."""
