"""Runs the command line as ``python -m fastal``."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="fastal")
