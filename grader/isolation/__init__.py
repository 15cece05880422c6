"""The judge's side of the sandbox: launchers, the connection and proxies for the student's objects."""
