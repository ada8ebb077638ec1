display_name: GPT-6 Luna (published run)
adapter: recorded
published: luna
