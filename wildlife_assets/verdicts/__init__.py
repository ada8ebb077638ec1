"""The words of a verdict: findings become sentences, Markdown, table rows and the JSON report."""
