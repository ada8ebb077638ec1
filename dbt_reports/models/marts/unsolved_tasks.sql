select suite, task_id, truth, clue_type, models
from {{ ref('task_difficulty') }}
where models_right = 0
