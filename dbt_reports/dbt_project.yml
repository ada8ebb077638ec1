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

# Each test is kept as a view of its failing rows, so the `dbt_tests` check judges new data without starting dbt.
# As errors they would skip the marts downstream, and the report would lose its evidence.
data_tests:
  wildlife_reports:
    +store_failures_as: view
    +schema: tests
    +severity: warn
