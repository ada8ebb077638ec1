"""The table of formats. A file is of the first one whose signature it has, so the plain tables come last."""

from __future__ import annotations

from typing import Any

from wildlife_assets.formats import (
    annotation_tables,
    camtrap_dp,
    coco,
    manifests,
    photo_results,
    plain_results,
    sound_results,
    timelapse,
    verifications,
    wildlife_insights,
)
from wildlife_assets.formats.annotation_tables import AnnotationTable
from wildlife_assets.formats.entry import Format
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.formats.results import ResultFile

LABEL_FORMATS: tuple[Format[AnnotationTable], ...] = (
    annotation_tables.RAVEN,
    annotation_tables.BIRDCLEF_2021,
    annotation_tables.BIRDCLEF_2026,
    annotation_tables.ZENODO,
    annotation_tables.AUDACITY,
)
"""Tables of calls, whose recordings are found by name anywhere in the set's folder."""

CAMERA_TRAP_FORMATS = (coco.COCO, camtrap_dp.CAMTRAP_DP, wildlife_insights.WILDLIFE_INSIGHTS, timelapse.TIMELAPSE)
MANIFEST_FORMATS: tuple[Format[Manifest], ...] = (
    *CAMERA_TRAP_FORMATS,
    manifests.BIRDCLEF_CLIPS,
    manifests.PLAIN_TABLE,
    manifests.FLAG_TABLE,
)
"""Labels as a row for each file and species, with its exact path. Further columns become groups and slices."""

VERIFICATION_FORMATS = (verifications.VERIFICATIONS, verifications.CHECKED_DETECTIONS)

RESULT_FORMATS: tuple[Format[ResultFile], ...] = (
    sound_results.BIRDNET_RAVEN,
    sound_results.BIRDNET_CSV,
    sound_results.BIRDNET_KALEIDOSCOPE,
    sound_results.BIRDNET_AUDACITY,
    sound_results.NIGHTHAWK,
    sound_results.NIGHTHAWK_AUDACITY,
    sound_results.BATDETECT2_CSV,
    sound_results.BATDETECT2_JSON,
    sound_results.KALEIDOSCOPE,
    sound_results.BIRDCLEF_SUBMISSION,
    photo_results.SPECIESNET,
    photo_results.MEGADETECTOR,
    photo_results.DEEPFAUNE,
    photo_results.CAMERA_TRAP_DETECTOR,
    plain_results.LONG,
    plain_results.WIDE,
)

FORMATS: tuple[Format[Any], ...] = (*VERIFICATION_FORMATS, *LABEL_FORMATS, *MANIFEST_FORMATS, *RESULT_FORMATS)
