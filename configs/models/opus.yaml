id: opus
display_name: Claude Opus 5.5
adapter: bedrock-converse
inputs: [image]
model: global.anthropic.claude-opus-5-5
model_env: OPUS55_MODEL
region: us-east-1
region_env: OPUS55_REGION
api_key_env: OPUS55_API_KEY
max_output_tokens: 16000
reasoning_effort: high
timeout_s: 180
price_input_1k_tokens: 0.004
price_cached_1k_tokens: 0.0002
price_output_1k_tokens: 0.02
