select
    suite,
    model,
    dimension,
    slice,
    slices.tasks,
    metric,
    baseline_score,
    score,
    score - baseline_score as score_change,
    fell,
    fell_alone
from {{ source('warehouse', 'slice_changes') }} as slices
inner join {{ ref('stg_runs') }} as runs using (suite, model, run_id)
where runs.tasks_are_current
