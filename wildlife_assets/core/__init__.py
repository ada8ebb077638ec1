"""Records, configs, the workspace and file handling. Imports nothing else of this package."""
