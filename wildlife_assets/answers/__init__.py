"""Reading replies and grading them."""
