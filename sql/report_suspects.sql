-- The suspect labels with their files, the strongest evidence first.
select suspects.*, tasks.media, tasks.media_sha256
from suspect_labels as suspects
inner join task_manifest as tasks using (suite, task_id)
where suite = $suite
order by evidence desc, confidence desc nulls last, truth, task_id
