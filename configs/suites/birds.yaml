# Your own labelled recordings, as a gate between two BirdNET releases.
dataset:
  kind: golden
  path: golden/manifest.csv
task: naming
models: [birdnet-v2.3, birdnet-v2.4]
gate:
  baseline: birdnet-v2.3
  threshold: 0.05
