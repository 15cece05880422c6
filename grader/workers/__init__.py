"""The one job function, and the embedded and Celery pools that run it."""
