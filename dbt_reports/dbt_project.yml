name: wildlife_reports
profile: wildlife
model-paths: [models]
macro-paths: [macros]

flags:
  send_anonymous_usage_stats: false

# Views, so that no mart can show a verdict that has since been replaced.
models:
  wildlife_reports:
    +materialized: view
