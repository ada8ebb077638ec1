# Are two coughs alike? The labels are self-reported. A research benchmark, not a diagnosis.
dataset:
  kind: coswara
  path: datasets/coswara
task: pairs
label: worrying
limit: 1000
seed: 2026
models: [boson]
