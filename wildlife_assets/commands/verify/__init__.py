"""The page on which a person answers a field set's questions, and the server behind it."""
