"""People's accounts: passwords, sessions, tokens and one-time links."""
