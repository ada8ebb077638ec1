select
    suite,
    model,
    task_id,
    species,
    in_set,
    count(*) filter (outcome = 'hit') as hits,
    count(*) filter (outcome = 'miss') as misses,
    count(*) filter (outcome = 'false_alarm') as false_alarms,
    count(*) filter (outcome = 'not_judged') as not_judged,
    max(score) as highest_score
from {{ ref('stg_detections') }}
group by suite, model, task_id, species, in_set
