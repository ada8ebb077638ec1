-- The definition of each view.
select schema_name, view_name, sql from duckdb_views() where not internal order by all
