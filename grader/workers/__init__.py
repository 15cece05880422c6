"""Workers, which grade runs and do jobs, in the web process or under Celery."""
