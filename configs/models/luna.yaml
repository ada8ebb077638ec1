id: luna
display_name: GPT-6 Luna
adapter: openai-compatible
inputs: [image]
model: gpt-6-luna
model_env: GPT6_LUNA_MODEL
base_url_env: GPT6_LUNA_BASE_URL
api_key_env: GPT6_LUNA_API_KEY
max_output_tokens: 16000
token_param: max_completion_tokens
reasoning_effort: high
timeout_s: 120
price_input_1k_tokens: 0.0001
price_cached_1k_tokens: 0.00001
price_output_1k_tokens: 0.0005
