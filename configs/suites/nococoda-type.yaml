# The type of a cough, from a manifest with the columns path, type, person and label_source.
# A research benchmark, not a diagnosis.
dataset:
  kind: golden
  path: datasets/nococoda/manifest.csv
task: type
options: true
limit: 1000
seed: 2026
models: [boson]
