"""Commands: arguments, wiring and exit codes."""
