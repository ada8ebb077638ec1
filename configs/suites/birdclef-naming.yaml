# Name the species, on a stratified sample of BirdCLEF 2024.
dataset:
  kind: birdclef
  path: datasets/birdclef-2024
task: naming
limit: 1000
per_species: 5
seed: 2025
models: [boson, birdnet-v2.4]
