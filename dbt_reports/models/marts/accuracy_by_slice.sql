with slices as (
    unpivot (
        select suite, model, correct, clue_type as trace, location_basis, truth as class from {{ ref('stg_answers') }}
    )
    on trace, location_basis, class into name dimension value slice
)

select
    suite,
    model,
    dimension,
    slice,
    count(*) as tasks,
    count(*) filter (correct) as correct,
    avg(correct::integer) as accuracy
from slices
group by suite, model, dimension, slice
