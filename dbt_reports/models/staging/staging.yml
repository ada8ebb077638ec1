models:
  - name: stg_runs
    description: One row for each suite and model whose current run is scored.
    columns:
      - name: tasks_are_current
        description: False if the suite's tasks have changed since the run.
      - name: provisional
        description: The score may still move, because extractor calls failed or answers await review.
  - name: stg_verdicts
    description: One row for each suite and model that has been attempted.
  - name: stg_answers
    description: One row for each suite, model and task, over the runs of the suite's present tasks. Detection is left out.
    data_tests:
      - adds_up: {name: every_task_has_one_answer, arguments: {total: count(*), to: tasks}}
  - name: stg_detections
    description: One row for each detection or miss, over the runs of the suite's present tasks.
