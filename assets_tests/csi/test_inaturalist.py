import os
from pathlib import Path

import pytest

from assets_tests.support.providers import HANG_UP, Reply, error
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.csi.inaturalist import INaturalist

CACHE = Path("cache.sqlite3")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("canis  LUPUS", ("Canis lupus", 12, 2, 1)),
        ("Coyote", ("Canis latrans", 11, 2, 1)),
        ("Canis spelaeus", ("Canis lupus", 12, 2, 1)),
        ("Canis lupus arctos", ("Canis lupus arctos", 12, 2, 1)),
        ("Vulpes vulpes", ("Vulpes vulpes", 13, 3, 1)),
        ("Canis", ("Canis", None, 2, 1)),
        ("Canidae", ("Canidae", None, None, 1)),
        ("genus:Neotoma", ("Neotoma", None, 5, 4)),
        ("Neotoma", None),
        ("Canis lat", None),
    ],
)
def test_only_a_whole_and_unambiguous_name_resolves(providers, name, expected):
    taxon = INaturalist(CACHE).resolve(name.replace("  ", " "))
    assert (taxon and (taxon.taxon, taxon.species_id, taxon.genus_id, taxon.family_id)) == expected


def test_hits_and_misses_are_cached_for_later_runs(providers):
    first = [INaturalist(CACHE).resolve(name) for name in ("Coyote", "Bigfoot")]
    assert [INaturalist(CACHE).resolve(name) for name in ("COYOTE", "bigfoot")] == first
    assert len(providers.look_ups) == 3


def test_requests_keep_their_distance(providers, monkeypatch):
    del os.environ["INATURALIST_INTERVAL_S"]
    waits = []
    monkeypatch.setattr("wildlife_assets.csi.inaturalist.time.time", lambda: 100.0)
    monkeypatch.setattr("wildlife_assets.csi.inaturalist.time.sleep", waits.append)
    providers.inaturalist_faults = [error(429, headers={"Retry-After": "90"}), error(429), error(503), HANG_UP]
    assert INaturalist(CACHE).resolve("Coyote").species_id == 11
    assert waits == pytest.approx([90, 1.1, 60, 1.1, 0.5, 1.1, 1, 1.1, 1.1])


@pytest.mark.parametrize("faults", [[error(403)], [error(500)] * 4, [error(429)] * 8, [Reply("<html>")] * 4])
def test_a_failure_is_never_cached_as_a_miss(providers, monkeypatch, faults):
    monkeypatch.setattr("wildlife_assets.csi.inaturalist._OUTAGE_WAITS_S", (0, 0, 0))
    providers.inaturalist_faults = list(faults)
    with pytest.raises(WildlifeError, match="run the same command again"):
        INaturalist(CACHE).resolve("Coyote")
    assert INaturalist(CACHE).resolve("Coyote").species_id == 11
