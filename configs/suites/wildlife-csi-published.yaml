# Regrades the eight published runs from their own caches. Needs no keys and no photos.
dataset:
  kind: wildlife-csi
  # path: a folder with tasks.jsonl; without one, the official suite is downloaded
  tasks_hash: b1d0ee38219c2f63542ef6d39249ab2735b976287bb775101f5eba73cd877b42
task: naming
models:
  - published-opus
  - published-muse
  - published-astra
  - published-sonnet
  - published-glm
  - published-gpt-6-sol
  - published-deepseek
  - published-luna
