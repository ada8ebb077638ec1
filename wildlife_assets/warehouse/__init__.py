"""The uses of DuckDB, dbt and Great Expectations. All of it derives from the run folders."""
