select
    suite,
    model,
    species,
    coalesce(metrics.common_name, species) as name,
    metrics.sample_count,
    metrics.f1,
    changes.baseline_f1,
    changes.status,
    changes.f1_change,
    changes.p_value,
    changes.confirmed,
    metrics."precision",
    metrics.recall,
    metrics.average_precision,
    metrics.auroc,
    metrics.false_alarms_per_hour,
    metrics.min_confidence,
    changes.cause,
    changes.restoring_cut_off
from {{ source('warehouse', 'species_metrics') }} as metrics
inner join (select suite, model, tasks_are_current from {{ ref('stg_runs') }}) as runs using (suite, model)
left join {{ source('warehouse', 'species_changes') }} as changes using (suite, model, species)
where runs.tasks_are_current
