-- Every suite's leaderboard, with each model's commonest mistake.
with commonest as (
    select distinct on (suite, model)
        suite, model, actual as mistaken, predicted as mistaken_for, count as mistaken_times
    from confusion_matrices
    where actual <> predicted and not starts_with(predicted, 'status:')
    order by count desc, actual, predicted
)

select leaderboard.*, mistaken, mistaken_for, mistaken_times
from leaderboard
left join commonest using (suite, model)
order by leaderboard.suite, grading desc nulls last, place nulls last, leaderboard.model
