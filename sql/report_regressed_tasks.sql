-- The mistakes that lower the F1 of a species that regressed: its misses and its false alarms.
-- Those that more models avoided come first, since they are the likeliest to be new.
select distinct answers.task_id, tasks.models_right
from stg_answers as answers
inner join task_difficulty as tasks using (suite, task_id)
inner join species_changes as changes using (suite, model)
where suite = $suite
    and changes.status = 'regressed'
    and not answers.correct
    and changes.species in (answers.truth, answers.predicted)
order by tasks.models_right desc, md5(answers.task_id)
