"""The ways of grading in which a task has one truth and gets one answer."""
