display_name: GPT-6 Astra (published run)
adapter: recorded
published: astra
