"""The file formats of other tools, for labels and for results: one entry for each, and the code that reads it."""
