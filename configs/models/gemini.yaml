id: gemini
display_name: Gemini 3.8 Flash
adapter: openai-compatible
inputs: [image, audio]
model: gemini-3.8-flash
model_env: GEMINI_MODEL
base_url: https://generativelanguage.googleapis.com/v1beta/openai
base_url_env: GEMINI_BASE_URL
api_key_env: GEMINI_API_KEY
max_output_tokens: 16000
token_param: max_tokens
reasoning_effort: high
timeout_s: 180
price_input_1k_tokens: 0.00075
price_cached_1k_tokens: 0.000075
price_output_1k_tokens: 0.00375
max_audio_s: 30
notes: These prices hold through 2026.
