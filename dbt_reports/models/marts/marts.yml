models:
  - name: leaderboard
    description: One row for each suite and model. Runs of earlier tasks, and unscored ones, have no place.
    columns:
      - name: place
        description: The rank by accuracy, or in detection by macro F1, among runs of the same tasks and grading. Ties share a place.
      - name: verdict
        description: That of the latest attempt.
        data_tests:
          - accepted_values:
              name: verdicts_are_known
              arguments: {values: [passed, regressed, incomplete, ungated]}
    data_tests:
      - grain: {name: leaderboard_grain, arguments: {columns: [suite, model]}}
      - holds:
          name: accuracy_lies_in_its_interval
          arguments: {condition: accuracy is null or accuracy between accuracy_low and accuracy_high}

  - name: accuracy_by_slice
    description: One row for each suite, model and slice of the tasks.
    columns:
      - name: dimension
        description: trace, location_basis or class. A class is a true species, or an answer such as `same`.
    data_tests:
      - adds_up: {name: slices_add_up, arguments: {total: sum(correct), to: correct, per: [dimension]}}

  - name: accuracy_by_trace
    description: One row for each photo suite and model, with a column of exact accuracy for each kind of trace.
    data_tests:
      - holds:
          name: traces_are_known
          arguments: {condition: "coalesce(bone, egg, feather, feces, footprint) is not null"}

  - name: species_scorecard
    description: One row for each suite, model and true species, with the baseline's F1 where there is a gate.
    data_tests:
      - adds_up: {name: species_add_up, arguments: {total: sum(sample_count), to: tasks}}

  - name: species_f1_history
    description: One row for each suite, model, run and true species, earlier runs included.
    columns:
      - name: f1_change
        description: Since the model's previous run on the same tasks.
    data_tests:
      - grain: {name: species_f1_history_grain, arguments: {columns: [suite, model, run_id, species]}}

  - name: cost_and_latency
    description: One row for each suite and model. The costs per task and per correct answer leave out the extractor.
    data_tests:
      - holds:
          name: costs_and_latencies_are_plausible
          arguments: {condition: "cost_usd >= 0 and coalesce(latency_p50_s between 0 and latency_p95_s, true)"}

  - name: shared_mistakes
    description: One row for each suite, true class and wrong answer. Replies that name nothing are left out.
    columns:
      - name: models
        description: How many models made this mistake at least once.
      - name: mistakes_by_model
        description: In the order of `model_ids`.
    data_tests:
      - holds: {name: mistakes_differ_from_the_truth, arguments: {condition: truth <> predicted}}

  - name: task_difficulty
    description: One row for each suite and task, with how many models got it right.
    data_tests:
      - grain: {name: models_agree_on_each_tasks_truth, arguments: {columns: [suite, task_id]}}

  - name: unsolved_tasks
    description: One row for each suite and task that no model got right.
    data_tests:
      - grain: {name: unsolved_tasks_grain, arguments: {columns: [suite, task_id]}}

  - name: suspect_labels
    description: One row for each suite and task on which at least two models, with most of the models' summed accuracy, give one other answer, and no model as accurate as the best of them gives the label.
    columns:
      - name: evidence
        description: The summed accuracy of the models that give that answer, less that of those that give the label, as a share of all models'.
      - name: confidence
        description: The mean score or stated confidence of the models that give that answer.
    data_tests:
      - grain: {name: suspect_labels_grain, arguments: {columns: [suite, task_id]}}

  - name: model_pairs
    description: One row for each suite and ordered pair of models graded alike, with the counts of a paired test.
    data_tests:
      - holds:
          name: disagreements_fit_the_tasks
          arguments: {condition: only_model_right + only_other_right <= tasks}

  - name: confidence_calibration
    description: One row for each suite, model and tenth of the confidence scale that holds an answer.
    columns:
      - name: stated
        description: True for a confidence that a chat model stated, false for a classifier's score.
    data_tests:
      - grain: {name: confidence_calibration_grain, arguments: {columns: [suite, model, confidence_from]}}

  - name: review_queue
    description: One row for each suite, model and task whose answer went to the extractor and awaits review.
    data_tests:
      - grain: {name: review_queue_grain, arguments: {columns: [suite, model, task_id]}}

  - name: detections_by_recording
    description: One row for each detection suite, model, recording and class that is annotated or reported there.
    data_tests:
      - grain: {name: detections_by_recording_grain, arguments: {columns: [suite, model, task_id, species]}}

  - name: never_annotated
    description: One row for each detection suite, model and class that it reported although the set has none.
    data_tests:
      - grain: {name: never_annotated_grain, arguments: {columns: [suite, model, species]}}

  - name: results_by_slice
    description: One row for each suite, model and value of a column under `slices`, beside the baseline's score.
    data_tests:
      - grain: {name: results_by_slice_grain, arguments: {columns: [suite, model, dimension, slice]}}

  - name: verdict_history
    description: One row for each verdict ever reached.
    data_tests:
      - grain: {name: verdict_history_grain, arguments: {columns: [suite, model, judged_at]}}
