sources:
  - name: warehouse
    schema: main
    tables:
      - name: task_manifest
      - name: scores
      - name: species_metrics
      - name: species_changes
      - name: run_summaries
      - name: regression_verdicts

models:
  - name: stg_runs
    description: One row for each suite and model whose current run is scored.
  - name: stg_verdicts
    description: One row for each suite and model that has been attempted.
