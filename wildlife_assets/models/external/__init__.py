"""Takes in answers that were made elsewhere."""
