-- The annotated species of a detection suite, the most frequent first.
select species, min(name) as name, max(sample_count) as tasks
from species_scorecard
where suite = $suite
group by species
order by tasks desc, species
