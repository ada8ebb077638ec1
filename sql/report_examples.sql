-- The chosen tasks, with every model's answer, the most accurate model's first.
with answers as (
    select
        task_id,
        list(
            {
                model: model, correct: answers.correct, predicted: predicted, level: level, reply: reply,
                score: coalesce(confidence, score)
            }
            order by runs.accuracy desc, model
        ) as answers
    from stg_answers as answers
    inner join stg_runs as runs using (suite, model)
    where suite = $suite and list_contains($task_ids, task_id)
    group by task_id
),

people as (
    select task_id from scores where suite = $suite and shows_person
    union
    -- A saved baseline may have seen a person where none of the suite's runs did.
    select task_id from broken_segments where suite = $suite and json_array_length(media) = 0
)

select
    task_id, truth, clue_type, modality, media, media_sha256, credits, places, answers,
    task_id in (from people) as shows_person
from task_manifest
inner join answers using (task_id)
where suite = $suite
