id: glm
display_name: GLM 5.3 Flash
adapter: openai-compatible
inputs: [image]
model: z-ai/glm-5.3-flash
model_env: GLM_MODEL
base_url: https://openrouter.ai/api/v1
base_url_env: GLM_BASE_URL
api_key_env: GLM_API_KEY
max_output_tokens: 16000
token_param: max_tokens
reasoning_effort: high
reasoning_style: nested
cost_source: provider
timeout_s: 180
price_input_1k_tokens: 0.00075
price_cached_1k_tokens: 0.00005
price_output_1k_tokens: 0.001
