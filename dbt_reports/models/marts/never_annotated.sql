select
    suite,
    model,
    species,
    count(*) as false_alarms,
    count(*) / any_value(hours) as false_alarms_per_hour,
    count(distinct task_id) as recordings,
    max(score) as highest_score
from {{ ref('stg_detections') }}
where not in_set and outcome = 'false_alarm'
group by suite, model, species
