# 2,000 photos of animal traces. The published runs cost between 1 and 100 USD a model.
dataset:
  kind: wildlife-csi
  # path: a folder with tasks.jsonl; without one, the official suite is downloaded
  tasks_hash: b1d0ee38219c2f63542ef6d39249ab2735b976287bb775101f5eba73cd877b42
task: naming
models: [gpt-6-sol, astra, luna, deepseek, glm, muse, grok, gemini, opus, sonnet, fable]
extractor: answer
grading: published
max_workers: 2
# max_cost: 5
