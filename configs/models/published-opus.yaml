display_name: Claude Opus 5.5 (published run)
adapter: recorded
published: opus
