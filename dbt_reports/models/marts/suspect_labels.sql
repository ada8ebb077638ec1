with votes as (
    select suite, task_id, predicted, count(*) as models_agreeing, list(model order by model) as model_ids
    from {{ ref('stg_answers') }}
    where not correct and predicted is not null
    group by all
)

select
    suite,
    task_id,
    tasks.truth,
    votes.predicted,
    votes.models_agreeing,
    tasks.models,
    tasks.models_right,
    votes.model_ids
from votes
inner join {{ ref('task_difficulty') }} as tasks using (suite, task_id)
where votes.models_agreeing >= 2 and 2 * votes.models_agreeing > tasks.models
