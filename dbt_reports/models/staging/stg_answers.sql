select
    suite,
    model,
    task_id,
    runs.grading,
    scores.* exclude (suite, model, task_id),
    predictions.reply,
    predictions.score,
    resolutions.answer,
    coalesce(resolutions.species_id, resolutions.taxon_id) as predicted_id,
    resolutions.confidence,
    resolutions.extractor_status
from {{ source('warehouse', 'scores') }} as scores
inner join {{ ref('stg_runs') }} as runs using (suite, model)
left join {{ source('warehouse', 'predictions') }} as predictions using (suite, model, task_id)
left join {{ source('warehouse', 'resolutions') }} as resolutions using (suite, model, task_id)
where runs.tasks_are_current and runs.accuracy is not null and runs.overall_precision is null
