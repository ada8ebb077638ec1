-- The same checksums as report_contents.sql, for the tables that change with every attempt.
with checksums as (
    select suite, model, 'regression_verdicts' as source, sum(hash(t)) as checksum from regression_verdicts as t group by all
    union all select suite, model, 'verdict_log', sum(hash(t)) from verdict_log as t group by all
    union all select suite, model, 'species_changes', sum(hash(t)) from species_changes as t group by all
    union all select suite, model, 'broken_segments', sum(hash(t)) from broken_segments as t group by all
    union all select suite, model, 'unannotated_segments', sum(hash(t)) from unannotated_segments as t group by all
    union all select suite, model, 'field_examples', sum(hash(t)) from field_examples as t group by all
    union all select suite, model, 'slice_changes', sum(hash(t)) from slice_changes as t group by all
)

select * from checksums order by suite, model, source
