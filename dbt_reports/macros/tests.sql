{% test grain(model, columns) %}
    select {{ columns | join(', ') }}, count(*) as copies
    from {{ model }}
    group by all
    having count(*) > 1 {% for column in columns %} or {{ column }} is null {% endfor %}
{% endtest %}

{% test holds(model, condition) %}
    select * from {{ model }} where ({{ condition }}) is not true
{% endtest %}

{# Within each group, `total` must equal a figure of the run, which Python computed. Only single answers add up. #}
{% test adds_up(model, total, to, per=[]) %}
    with totals as (
        select {{ (['suite', 'model'] + per) | join(', ') }}, {{ total }} as total from {{ model }} group by all
    )

    select suite, model, totals.total, runs.{{ to }} as expected
    from {{ ref('stg_runs') }} as runs
    left join totals using (suite, model)
    where runs.tasks_are_current and runs.accuracy is not null and runs.overall_precision is null
        and totals.total is distinct from runs.{{ to }}
{% endtest %}
