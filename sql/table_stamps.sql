-- For each table that has rows, a hash that changes with any of the files that it was loaded from.
select "table", sha256(string_agg(concat_ws('/', suite, model, run_id, stamp) order by suite, model, run_id))
from _loaded_files
group by all
