select
    suite,
    model
    {% for clue in ['bone', 'egg', 'feather', 'feces', 'footprint'] %},
    avg(scores.correct::integer) filter (scores.clue_type = '{{ clue }}') as {{ clue }}
    {% endfor %}
from {{ source('warehouse', 'scores') }} as scores
inner join {{ ref('stg_runs') }} as runs using (suite, model)
where runs.tasks_are_current and scores.clue_type is not null
group by suite, model
