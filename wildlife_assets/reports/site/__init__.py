"""This package draws the report: a static site under data/reports that loads nothing from the network."""

from wildlife_assets.reports.site.build import exists, withdraw, write
from wildlife_assets.reports.site.previews import MEDIA_VARIABLE

__all__ = ["MEDIA_VARIABLE", "exists", "withdraw", "write"]
