# Dagster reads this file from the current folder unless DAGSTER_HOME is set.
telemetry:
  enabled: false
nux:
  enabled: false
# Runs and the state of schedules are kept in the workspace's data/dagster.
storage:
  custom:
    module: wildlife_assets.graph.history
    class: WorkspaceStorage
# The steps write their messages to the run's event log, so the standard streams are not kept as well.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# A classifier already uses every core, and a backfill would otherwise start ten runs at once.
concurrency:
  runs:
    max_concurrent_runs: 2
# Frees the place of a run that was being launched when Dagster stopped.
run_monitoring:
  enabled: true
