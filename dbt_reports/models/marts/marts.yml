models:
  - name: leaderboard
    description: One row for each suite and model. Runs of earlier tasks, and unscored ones, have no place.
    data_tests:
      - unique: {arguments: {column_name: "suite || '/' || model"}}
  - name: species_scorecard
    description: One row for each suite, model and true species, with the baseline's F1 where there is a gate.
    data_tests:
      - unique: {arguments: {column_name: "suite || '/' || model || '/' || species"}}
  - name: accuracy_by_trace
    description: One row for each photo suite and model, with a column of exact accuracy for each kind of trace.
    data_tests:
      - unique: {arguments: {column_name: "suite || '/' || model"}}
