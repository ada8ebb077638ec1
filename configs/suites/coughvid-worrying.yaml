# Is the cough worrying? A research benchmark, not a diagnosis.
dataset:
  kind: coughvid
  path: datasets/coughvid
  rule:
    source: expert
    worrying: [upper_infection, lower_infection, obstructive_disease, COVID-19, severe]
    not_worrying: [healthy_cough]
    agreement: unanimous
    min_quality: ok
task: worrying
limit: 1000
seed: 2026
models: [boson]
