"""Every use of Dagster's private API. Check it when Dagster's version bound is raised."""
