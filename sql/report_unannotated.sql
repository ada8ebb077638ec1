-- The surest detections of each class that the set never annotates.
select * from unannotated_segments where suite = $suite and model = $model order by position, score desc, task_id, start_s
