with suites as (
    select distinct suite, tasks_hash from {{ source('warehouse', 'task_manifest') }}
)

select
    runs.*,
    runs.tasks_hash is not distinct from suites.tasks_hash as tasks_are_current,
    coalesce(runs.extractor_errors > 0 or runs.review_required > 0, false) as provisional
from {{ source('warehouse', 'run_summaries') }} as runs
left join suites using (suite)
