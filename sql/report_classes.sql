-- The true classes of a suite, the most frequent first.
select truth as species, coalesce(min(common_name), truth) as name, min(truth_id) as taxon_id, count(*) as tasks
from task_manifest
where suite = $suite
group by truth
order by tasks desc, species
