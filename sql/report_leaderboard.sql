-- Every suite's leaderboard, with each model's commonest mistake.
with commonest as (
    select distinct on (suite, model)
        suite, model, actual as mistaken, predicted as mistaken_for, count as mistaken_times
    from confusion_matrices
    where actual <> predicted and not starts_with(predicted, 'status:')
    order by count desc, actual, predicted
)

select
    leaderboard.*,
    mistaken,
    mistaken_for,
    mistaken_times,
    -- A verdict of an earlier release has no findings.
    coalesce(list_contains(verdicts.findings ->> '$[*].kind', 'is_the_baseline'), verdicts.baseline = model, false) as is_baseline
from leaderboard
inner join regression_verdicts as verdicts using (suite, model)
left join commonest using (suite, model)
order by leaderboard.suite, grading desc nulls last, place nulls last, leaderboard.model
