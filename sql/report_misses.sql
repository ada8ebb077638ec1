-- The tasks that each model missed, in an order that is fixed but favours no species.
select model, list(task_id order by md5(task_id)) as task_ids
from stg_answers
where suite = $suite and not correct and level <> 'transport_error'
group by model
order by model
