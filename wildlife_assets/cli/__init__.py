"""This package holds the commands: their arguments, output and exit codes."""
