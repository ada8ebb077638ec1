select system_prompt, prompt, count(*) as tasks
from task_manifest
where suite = $suite
group by all
order by tasks desc, system_prompt, prompt
