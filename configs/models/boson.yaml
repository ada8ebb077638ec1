display_name: Higgs Audio Understanding (Boson AI)
adapter: openai-compatible
inputs: [audio]
model: higgs-audio-understanding-Hackathon
model_env: BOSON_MODEL
base_url: https://hackathon.boson.ai/v1
base_url_env: BOSON_API_BASE
api_key_env: BOSON_API_KEY
max_output_tokens: 256
token_param: max_completion_tokens
temperature: 0
delay_s: 1                   # between the starts of two calls
wait_out_rate_limits: false  # true waits out HTTP 429 without limit
normalize_audio: false       # true scales each recording to the same peak
max_audio_s: 30              # of each recording, from its start
notes: Set BOSON_API_BASE and BOSON_MODEL to your account's. Add its prices to use a spending cap.
