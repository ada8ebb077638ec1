select detections.*, runs.hours
from {{ source('warehouse', 'detections') }} as detections
inner join {{ ref('stg_runs') }} as runs using (suite, model)
where runs.tasks_are_current
