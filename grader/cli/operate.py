"""Commands for whoever runs the service."""

import typer

app = typer.Typer()
