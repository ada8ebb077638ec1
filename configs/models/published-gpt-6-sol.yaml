display_name: GPT-6 Sol (published run)
adapter: recorded
published: gpt-6-sol
