# Is the cough dry or wet? A research benchmark, not a diagnosis.
dataset:
  kind: coughvid
  path: datasets/coughvid
  rule:
    source: expert
    agreement: unanimous
    min_quality: ok
task: type
options: true
limit: 1000
seed: 2026
models: [boson]
