"""What people read: Markdown, HTML and spreadsheets."""
