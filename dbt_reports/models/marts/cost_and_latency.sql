select
    suite,
    model,
    accuracy,
    cost_usd,
    extractor_cost_usd,
    1000 * cost_usd / tasks as cost_per_1k_tasks_usd,
    cost_usd / nullif(correct, 0) as cost_per_correct_usd,
    latency_mean_s,
    latency_p50_s,
    latency_p95_s
from {{ ref('stg_runs') }}
where tasks_are_current
