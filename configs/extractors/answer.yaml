# Quotes the animal's name from replies that the parser cannot resolve. It sees the reply alone.
id: gpt-6-sol-answer-extractor
adapter: openai-compatible
model: gpt-6-sol
model_env: GPT6_SOL_MODEL
base_url_env: GPT6_SOL_BASE_URL
api_key_env: GPT6_SOL_API_KEY
max_output_tokens: 1000
token_param: max_completion_tokens
reasoning_effort: medium
timeout_s: 120
price_input_1k_tokens: 0.002
price_cached_1k_tokens: 0.0002
price_output_1k_tokens: 0.01
