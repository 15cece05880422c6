"""The HTTP service: a REST API and pages, both thin, both calling `grader.course`."""
