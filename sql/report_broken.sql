-- What broke in each verdict. A baseline keeps no score for a segment, but its own run does, if that is still here.
select broken.* replace (coalesce(broken.baseline_score, earlier.score) as baseline_score)
from broken_segments as broken
inner join regression_verdicts as verdicts using (suite, model)
left join detections as earlier
    on (earlier.suite, earlier.model, earlier.run_id) = (broken.suite, verdicts.baseline, broken.baseline_run_id)
    and (earlier.task_id, earlier.species) = (broken.task_id, broken.species)
    and earlier.start_s = coalesce(broken.start_s, 0)
-- A row with no modality was stored before the table had both answers. The verdict's own text stands in for it.
where broken.suite = $suite and broken.model = $model and broken.modality is not null
order by broken.position, broken.outcome desc, broken.task_id, broken.start_s
