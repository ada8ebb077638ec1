-- A checksum of each model's rows in each table, by which the report knows the pages that it need not draw again.
with checksums as (
    select suite, null as model, 'task_manifest' as source, sum(hash(t)) as checksum from task_manifest as t group by all
    union all select suite, null, 'cached_media', sum(hash(t)) from cached_media as t group by all
    union all select suite, model, 'predictions', sum(hash(t)) from predictions as t group by all
    union all select suite, model, 'resolutions', sum(hash(t)) from resolutions as t group by all
    union all select suite, model, 'scores', sum(hash(t)) from scores as t group by all
    union all select suite, model, 'detections', sum(hash(t)) from detections as t group by all
    union all select suite, model, 'species_metrics', sum(hash(t)) from species_metrics as t group by all
    union all select suite, model, 'run_summaries', sum(hash(t)) from run_summaries as t group by all
    union all select suite, model, 'confusion_matrices', sum(hash(t)) from confusion_matrices as t group by all
    union all select suite, model, 'species_metrics_history', sum(hash(t)) from species_metrics_history as t group by all
    union all select suite, model, 'run_summaries_history', sum(hash(t)) from run_summaries_history as t group by all
)

select * from checksums order by suite, model, source
