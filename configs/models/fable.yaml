id: fable
display_name: Claude Fable 5.1
adapter: bedrock-converse
inputs: [image]
model: global.anthropic.claude-fable-5-1
model_env: FABLE_MODEL
region: us-east-1
region_env: FABLE_REGION
max_output_tokens: 16000
reasoning_effort: high
timeout_s: 180
price_input_1k_tokens: 0.01
price_cached_1k_tokens: 0.00025
price_output_1k_tokens: 0.05
