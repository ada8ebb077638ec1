id: grok
display_name: Grok 4.6
adapter: openai-compatible
inputs: [image]
model: x-ai/grok-4.6
model_env: GROK_MODEL
base_url: https://openrouter.ai/api/v1
base_url_env: OPENROUTER_BASE_URL
api_key_env: OPENROUTER_API_KEY
max_output_tokens: 16000
token_param: max_tokens
reasoning_effort: high
reasoning_style: nested
cost_source: provider
timeout_s: 180
price_input_1k_tokens: 0.004
price_cached_1k_tokens: 0.001
price_output_1k_tokens: 0.012
