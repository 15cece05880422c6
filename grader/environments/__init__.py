"""A lab's own Python and packages: resolved once, then built with uv on each machine that grades the lab."""
