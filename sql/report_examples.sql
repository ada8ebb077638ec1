-- The chosen tasks, with every model's answer.
with answers as (
    select
        task_id,
        list({model: model, correct: correct, predicted: predicted, level: level, reply: reply} order by model)
            as answers
    from stg_answers
    where suite = $suite and list_contains($task_ids, task_id)
    group by task_id
)

select task_id, truth, clue_type, modality, media, media_sha256, credits, answers
from task_manifest
inner join answers using (task_id)
where suite = $suite
