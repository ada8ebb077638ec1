telemetry:
  enabled: false
nux:
  enabled: false
# A classifier already uses every core, and a backfill would otherwise start ten runs at once.
concurrency:
  runs:
    max_concurrent_runs: 2
