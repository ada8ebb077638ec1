sources:
  - name: warehouse
    schema: main
    description: The assets' tables. sql/schema.sql lists their columns.
    tables:
      - name: task_manifest
      - name: predictions
      - name: resolutions
      - name: scores
      - name: detections
      - name: species_metrics
      - name: species_metrics_history
      - name: slice_changes
      - name: species_changes
      - name: run_summaries
      - name: run_summaries_history
      - name: regression_verdicts
      - name: verdict_log
