-- The mistakes that lower the F1 of a species that regressed: its misses and its false alarms.
-- Those that the baseline made too are left out. A saved baseline's answers are not in the warehouse, so the mistakes
-- that more models avoided come first: they are the likeliest to be new.
select distinct answers.task_id, tasks.models_right
from stg_answers as answers
inner join task_difficulty as tasks using (suite, task_id)
inner join species_changes as changes using (suite, model)
inner join stg_verdicts as verdicts using (suite, model)
where suite = $suite
    and changes.status = 'regressed'
    and not answers.correct
    and changes.species in (answers.truth, answers.predicted)
    and not exists (
        from scores as before
        where (before.suite, before.model, before.task_id) = (answers.suite, verdicts.baseline, answers.task_id)
            and before.predicted is not distinct from answers.predicted
    )
order by tasks.models_right desc, md5(answers.task_id)
