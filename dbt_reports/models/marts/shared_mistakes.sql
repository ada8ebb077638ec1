with by_model as (
    select suite, truth, predicted, model, count(*) as mistakes
    from {{ ref('stg_answers') }}
    where not correct and predicted is not null
    group by all
)

select
    suite,
    truth,
    predicted,
    count(*) as models,
    sum(mistakes)::bigint as mistakes,
    list(model order by model) as model_ids,
    list(mistakes order by model) as mistakes_by_model
from by_model
group by suite, truth, predicted
