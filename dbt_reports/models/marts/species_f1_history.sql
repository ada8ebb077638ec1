with runs as (
    select suite, model, run_id, created_at, tasks_hash, true as is_current
    from {{ source('warehouse', 'run_summaries') }}
    union all
    select suite, model, run_id, created_at, tasks_hash, false
    from {{ source('warehouse', 'run_summaries_history') }}
),

metrics as (
    from {{ source('warehouse', 'species_metrics') }}
    union all
    from {{ source('warehouse', 'species_metrics_history') }}
)

select
    suite,
    model,
    run_id,
    species,
    coalesce(metrics.common_name, species) as name,
    runs.created_at,
    runs.tasks_hash,
    runs.is_current,
    metrics.sample_count,
    metrics.f1,
    metrics.f1 - lag(metrics.f1) over (
        partition by suite, model, runs.tasks_hash, species order by runs.created_at, run_id
    ) as f1_change
from metrics
inner join runs using (suite, model, run_id)
