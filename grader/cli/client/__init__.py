"""The student's side of the REST API. It imports none of the server's libraries, so that it starts quickly."""
