select suite, model, task_id, truth, reply, answer, level, extractor_status
from {{ ref('stg_answers') }}
where review_required
