"""The table of formats. A file is of the first one whose signature it has, so the plain tables come last."""

from __future__ import annotations

from typing import Any

from wildlife_assets.formats import annotation_tables, verifications
from wildlife_assets.formats.annotation_tables import AnnotationTable
from wildlife_assets.formats.entry import Format

LABEL_FORMATS: tuple[Format[AnnotationTable], ...] = (
    annotation_tables.RAVEN,
    annotation_tables.BIRDCLEF_2021,
    annotation_tables.AUDACITY,
)

VERIFICATION_FORMATS = (verifications.VERIFICATIONS, verifications.CHECKED_DETECTIONS)

RESULT_FORMATS: tuple[Format[Any], ...] = ()

FORMATS: tuple[Format[Any], ...] = (*VERIFICATION_FORMATS, *LABEL_FORMATS, *RESULT_FORMATS)
