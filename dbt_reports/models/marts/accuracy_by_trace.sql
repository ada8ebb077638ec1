select
    suite,
    model
    {% for clue in ['bone', 'egg', 'feather', 'feces', 'footprint'] %},
    any_value(accuracy) filter (slice = '{{ clue }}') as {{ clue }}
    {% endfor %}
from {{ ref('accuracy_by_slice') }}
where dimension = 'trace'
group by suite, model
