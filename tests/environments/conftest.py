from tests.support.environments import index, runtime_wheels, wheels  # noqa: F401
