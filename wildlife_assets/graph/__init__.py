"""This package holds the Dagster definitions: assets, checks, resources, jobs, schedules and sensors."""
