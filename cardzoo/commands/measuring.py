"""`cardzoo ladder` and `cardzoo exploit`."""

import typer

app = typer.Typer()
