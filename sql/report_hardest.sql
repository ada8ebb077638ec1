-- The classes that the models together get right least. One made-up hit and miss keep those with a single task in check.
select slice as species, sum(correct) / sum(tasks) as accuracy
from accuracy_by_slice
where suite = $suite and dimension = 'class'
group by slice
having sum(correct) < sum(tasks)
order by (sum(correct) + 1) / (sum(tasks) + 2), slice
limit 3
