with suites as (
    select distinct suite, tasks_hash from {{ source('warehouse', 'task_manifest') }}
)

select
    runs.*,
    runs.tasks_hash is not distinct from suites.tasks_hash as tasks_are_current
from {{ source('warehouse', 'run_summaries') }} as runs
left join suites using (suite)
