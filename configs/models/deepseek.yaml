id: deepseek
display_name: DeepSeek V4.1 Flash
adapter: openai-compatible
inputs: [image]
model: deepseek/deepseek-v4.1-flash
model_env: DEEPSEEK_MODEL
base_url: https://openrouter.ai/api/v1
base_url_env: DEEPSEEK_BASE_URL
api_key_env: DEEPSEEK_API_KEY
max_output_tokens: 16000
token_param: max_tokens
reasoning_effort: high
reasoning_style: nested
cost_source: provider
timeout_s: 180
price_input_1k_tokens: 0.00045
price_cached_1k_tokens: 0.000045
price_output_1k_tokens: 0.0018
