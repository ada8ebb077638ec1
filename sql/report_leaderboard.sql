-- Every suite's leaderboard, with each model's commonest mistake.
with commonest as (
    select distinct on (suite, model)
        suite, model, actual as mistaken, predicted as mistaken_for, count as mistaken_times
    from confusion_matrices
    where actual <> predicted and not starts_with(predicted, 'status:')
    order by count desc, actual, predicted
),

names as (
    select distinct on (suite, species) suite, species, common_name from species_metrics order by common_name
)

select leaderboard.*, coalesce(truth.common_name, mistaken) as mistaken,
    coalesce(answer.common_name, mistaken_for) as mistaken_for, mistaken_times
from leaderboard
left join commonest using (suite, model)
left join names as truth on truth.suite = leaderboard.suite and truth.species = mistaken
left join names as answer on answer.suite = leaderboard.suite and answer.species = mistaken_for
order by leaderboard.suite, grading desc nulls last, place nulls last, leaderboard.model
