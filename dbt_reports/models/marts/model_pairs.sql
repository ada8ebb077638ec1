-- The repeats of a task are no independent evidence, so each task counts once, for the model that was right more often.
with answers as (
    select suite, model, coalesce(tasks.repeat_of, task_id) as task_id, grading, avg(correct::integer) as share_right
    from {{ ref('stg_answers') }}
    left join {{ source('warehouse', 'task_manifest') }} as tasks using (suite, task_id)
    group by all
)

select
    own.suite,
    own.model,
    other.model as other_model,
    count(*) as tasks,
    count(*) filter (own.share_right > other.share_right) as only_model_right,
    count(*) filter (other.share_right > own.share_right) as only_other_right,
    round(avg(own.share_right - other.share_right), 12) as accuracy_gap
from answers as own
inner join answers as other
    on own.suite = other.suite
    and own.task_id = other.task_id
    and own.model <> other.model
    and own.grading is not distinct from other.grading
group by all
