"""A workspace's stored rows, read without the warehouse, for tests to count by themselves."""

from wildlife_assets.runs.tables import current_run, stored_rows


def by_model(workspace, suite, table):
    folders = sorted((workspace.runs / suite).glob("[!_]*"))
    return {folder.name: stored_rows(folder / current_run(folder), table) for folder in folders}
