display_name: Claude Sonnet 5.5 (published run)
adapter: recorded
published: sonnet
