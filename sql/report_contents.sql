-- A checksum of each table's rows for each suite, by which the report knows the pages that it need not draw again.
with checksums as (
    select suite, 'task_manifest' as source, sum(hash(t)) as checksum from task_manifest as t group by all
    union all select suite, 'cached_media', sum(hash(t)) from cached_media as t group by all
    union all select suite, 'predictions', sum(hash(t)) from predictions as t group by all
    union all select suite, 'resolutions', sum(hash(t)) from resolutions as t group by all
    union all select suite, 'scores', sum(hash(t)) from scores as t group by all
    union all select suite, 'detections', sum(hash(t)) from detections as t group by all
    union all select suite, 'broken_segments', sum(hash(t)) from broken_segments as t group by all
    union all select suite, 'species_metrics', sum(hash(t)) from species_metrics as t group by all
    union all select suite, 'run_summaries', sum(hash(t)) from run_summaries as t group by all
    union all select suite, 'confusion_matrices', sum(hash(t)) from confusion_matrices as t group by all
    union all select suite, 'species_changes', sum(hash(t)) from species_changes as t group by all
    union all select suite, 'slice_changes', sum(hash(t)) from slice_changes as t group by all
    union all select suite, 'species_metrics_history', sum(hash(t)) from species_metrics_history as t group by all
    union all select suite, 'run_summaries_history', sum(hash(t)) from run_summaries_history as t group by all
    union all select suite, 'regression_verdicts', sum(hash(t)) from regression_verdicts as t group by all
    union all select suite, 'verdict_log', sum(hash(t)) from verdict_log as t group by all
)

select * from checksums order by suite, source
