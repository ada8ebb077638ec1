select models_right, count(*) as tasks from task_difficulty where suite = $suite group by all order by all
