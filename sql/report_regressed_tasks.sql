-- The tasks that each verdict lists behind a species that blocks: its lost hits and its new false alarms.
select model, species, task_id, outcome
from broken_segments
where suite = $suite and status = 'regressed'
order by model, position, outcome desc, task_id
