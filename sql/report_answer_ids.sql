-- The taxon id of each wrong answer that has one.
select predicted, min(predicted_id) as taxon_id
from stg_answers
where suite = $suite and not correct and predicted is not null
group by predicted
