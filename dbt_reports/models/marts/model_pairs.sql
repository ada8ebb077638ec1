with answers as (
    select suite, model, task_id, grading, correct from {{ ref('stg_answers') }}
)

select
    own.suite,
    own.model,
    other.model as other_model,
    count(*) as tasks,
    count(*) filter (own.correct and not other.correct) as only_model_right,
    count(*) filter (other.correct and not own.correct) as only_other_right
from answers as own
inner join answers as other
    on own.suite = other.suite
    and own.task_id = other.task_id
    and own.model <> other.model
    and own.grading is not distinct from other.grading
group by all
