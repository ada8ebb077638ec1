"""What is stored of a run: its folder, journals and stage tables, and baseline files."""
