"""Records, errors, hashing and file handling. It imports nothing else of the product."""
