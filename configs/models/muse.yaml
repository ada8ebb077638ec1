id: muse
display_name: Muse Spark 1.3
adapter: openai-compatible
inputs: [image]
model: meta/muse-spark-1.3-contributor
model_env: MUSE_MODEL
base_url: https://openrouter.ai/api/v1
base_url_env: MUSE_BASE_URL
api_key_env: MUSE_API_KEY
max_output_tokens: 16000
token_param: max_tokens
reasoning_effort: high
reasoning_style: nested
cost_source: provider
timeout_s: 180
price_input_1k_tokens: 0.0001
price_cached_1k_tokens: 0.000002
price_output_1k_tokens: 0.0002
