with confident as (
    select suite, model, correct, coalesce(confidence, score) as confidence, confidence is not null as stated
    from {{ ref('stg_answers') }}
)

select
    suite,
    model,
    least(floor(confidence * 10), 9) / 10 as confidence_from,
    bool_or(stated) as stated,
    count(*) as answers,
    avg(confidence) as confidence,
    avg(correct::integer) as accuracy
from confident
where confidence between 0 and 1
group by suite, model, confidence_from
