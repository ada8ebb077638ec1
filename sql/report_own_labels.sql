-- The classes that classifiers answered with, as they spell them. Many hold a common name that the set lacks.
select distinct predicted, own_label from scores where suite = $suite and not correct and own_label <> '' order by all
