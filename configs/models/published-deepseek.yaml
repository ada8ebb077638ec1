display_name: DeepSeek V4.1 Flash (published run)
adapter: recorded
published: deepseek
