select suite, task_id, truth, clue_type, count(*) as models, count(*) filter (correct) as models_right
from {{ ref('stg_answers') }}
group by suite, task_id, truth, clue_type
