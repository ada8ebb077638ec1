select
    suite,
    model,
    runs.accuracy,
    case when runs.tasks_are_current and runs.accuracy is not null then
        rank() over (
            partition by suite, runs.tasks_hash, runs.grading
            order by if(runs.overall_precision is null, runs.accuracy, runs.macro_f1) desc
        )
    end as place,
    verdicts.* exclude (suite, model),
    runs.* exclude (suite, model, accuracy)
from {{ ref('stg_verdicts') }} as verdicts
left join {{ ref('stg_runs') }} as runs using (suite, model)
