-- Each model's vote weighs as much as its accuracy, so that weak models cannot outvote a strong one.
with answers as (
    select
        suite,
        task_id,
        model,
        predicted,
        answers.correct,
        greatest(runs.accuracy, 0.01) as weight,
        coalesce(answers.confidence, if(answers.score between 0 and 1, answers.score, null)) as confidence
    from {{ ref('stg_answers') }} as answers
    inner join {{ ref('stg_runs') }} as runs using (suite, model)
),

votes as (
    select
        suite,
        task_id,
        predicted,
        count(*) as models_agreeing,
        list(model order by model) as model_ids,
        sum(weight) as weight,
        max(weight) as best,
        avg(confidence) as confidence
    from answers
    where not correct and predicted is not null
    group by suite, task_id, predicted
),

totals as (
    select
        suite,
        task_id,
        sum(weight) as weight,
        coalesce(sum(weight) filter (correct), 0) as weight_right,
        coalesce(max(weight) filter (correct), 0) as best_right
    from answers
    group by suite, task_id
)

select
    suite,
    task_id,
    tasks.truth,
    votes.predicted,
    votes.models_agreeing,
    tasks.models,
    tasks.models_right,
    votes.model_ids,
    round((votes.weight - totals.weight_right) / totals.weight, 9) as evidence,
    round(votes.confidence, 9) as confidence
from votes
inner join totals using (suite, task_id)
inner join {{ ref('task_difficulty') }} as tasks using (suite, task_id)
where votes.models_agreeing >= 2 and round(2 * votes.weight - totals.weight, 9) > 0 and votes.best > totals.best_right
