"""Draws the report: a static site under data/reports that loads nothing from the network."""

from wildlife_assets.reports.previews import MEDIA_VARIABLE
from wildlife_assets.reports.site.build import exists, withdraw, write

__all__ = ["MEDIA_VARIABLE", "exists", "withdraw", "write"]
