id: sonnet
display_name: Claude Sonnet 5.5
adapter: bedrock-converse
inputs: [image]
model: global.anthropic.claude-sonnet-5-5
model_env: SONNET55_MODEL
region: us-east-1
region_env: SONNET55_REGION
api_key_env: SONNET55_API_KEY
max_output_tokens: 16000
reasoning_effort: high
timeout_s: 180
price_input_1k_tokens: 0.002
price_cached_1k_tokens: 0.0002
price_output_1k_tokens: 0.01
