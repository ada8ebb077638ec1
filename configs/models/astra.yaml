id: astra
display_name: GPT-6 Astra
adapter: openai-compatible
inputs: [image]
model: gpt-6-astra
model_env: GPT6_ASTRA_MODEL
base_url_env: GPT6_ASTRA_BASE_URL
api_key_env: GPT6_ASTRA_API_KEY
max_output_tokens: 16000
token_param: max_completion_tokens
reasoning_effort: high
timeout_s: 120
price_input_1k_tokens: 0.01
price_cached_1k_tokens: 0.001
price_output_1k_tokens: 0.05
