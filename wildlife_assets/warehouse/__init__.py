"""DuckDB, dbt and Great Expectations. Everything here is derived from the run folders."""
