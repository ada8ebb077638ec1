"""Reads tables as people save them, and writes CSV and Markdown in which text stays text."""
