# Same species or not, on a stratified sample of BirdCLEF 2024.
dataset:
  kind: birdclef
  path: datasets/birdclef-2024
task: pairs
limit: 1000
per_species: 5
# The clips are drawn with seed 2025, as for the other tasks, and paired with seed 2026.
models: [boson, birdnet-v2.4]
