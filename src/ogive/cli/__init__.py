"""The `ogive` command."""

from ogive.cli.app import main

__all__ = ["main"]
