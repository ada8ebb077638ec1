"""Resolves names with iNaturalist, by Wildlife CSI's matching rules, pace and cache."""

from __future__ import annotations

import json
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    retry_if_result,
    stop_after_attempt,
    wait_chain,
    wait_fixed,
)

from wildlife_assets.config.environment import env
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, locked
from wildlife_assets.core.labels import Taxon
from wildlife_assets.core.progress import log
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.models.hosted.proxy import client_for
from wildlife_assets.models.hosted.responses import retry_after_s
from wildlife_assets.taxonomy.keys import fold

if TYPE_CHECKING:
    import httpx

GENUS_PREFIX = "genus:"
"""Before a name, asks for the genus of that name alone, though a subgenus may share it."""

_PUBLIC_URL = "https://api.inaturalist.org/v1"
_HEADERS = {"User-Agent": "wildlife-assets"}
_INTERVAL_S = 1.1
_RATE_LIMIT_WAIT_S = 60.0
_RATE_LIMIT_ATTEMPTS = 8
_OUTAGE_WAITS_S = (0.5, 1.0, 2.0)


class Unreachable(WildlifeError):
    """iNaturalist could not be asked."""


class INaturalist:
    """A client that looks names up.

    The cache's lock is held across a look-up, so processes share one pace and ask for a name once.
    """

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._base = (env("INATURALIST_BASE_URL") or _PUBLIC_URL).rstrip("/")
        self._interval_s = _INTERVAL_S
        if "inaturalist.org" not in self._base and (interval := env("INATURALIST_INTERVAL_S")):
            try:
                self._interval_s = float(interval)
            except ValueError:
                raise WildlifeError("INATURALIST_INTERVAL_S must be a number of seconds. Mend or unset it.") from None
        self._client: httpx.Client | None = None

    def close(self) -> None:
        if self._client:
            self._client.close()

    def resolve(self, name: str) -> Taxon | None:
        make_untracked(self._cache.parent)
        with locked(self._cache.with_suffix(".lock")):
            try:
                return self._cached(name)
            except sqlite3.OperationalError as error:
                raise WildlifeError(
                    f"{self._cache} cannot be used ({error}). Check the free space, or delete it."
                ) from None
            except (sqlite3.DatabaseError, json.JSONDecodeError):
                log.warning("%s is damaged and was set aside. Names are looked up again.", self._cache)
                self._cache.replace(self._cache.with_suffix(".damaged"))
                return self._cached(name)

    def _cached(self, name: str) -> Taxon | None:
        with closing(sqlite3.connect(self._cache)) as db, db:
            db.execute("create table if not exists names (name text primary key, resolution text)")
            if cached := db.execute("select resolution from names where name = ?", [fold(name)]).fetchone():
                value = json.loads(cached[0] or "null")
                return Taxon(**value) if value else None
            taxon = self._look_up(name)
            db.execute("insert into names values (?, ?)", [fold(name), json.dumps(taxon and asdict(taxon))])
            return taxon

    def _look_up(self, name: str) -> Taxon | None:
        query = name.removeprefix(GENUS_PREFIX)
        results = self._get("/taxa/autocomplete", {"q": query})
        hit = _choose(query, results if query == name else [taxon for taxon in results if taxon.get("rank") == "genus"])
        if hit is None:
            return None
        details = self._get(f"/taxa/{hit['id']}", {})
        if not details:
            raise WildlifeError(f"iNaturalist lists {query} but gave no lineage for it. Score again later.")
        taxon = {**hit, **details[0]}
        ids = {step.get("rank"): step.get("id") for step in [*(taxon.get("ancestors") or []), taxon]}
        return Taxon(taxon["id"], taxon["name"], taxon["rank"], ids.get("species"), ids.get("genus"), ids.get("family"))

    def _get(self, path: str, params: dict[str, str]) -> list[Row]:
        import httpx

        through_limits = Retrying(
            retry=retry_if_result(lambda response: response.status_code == 429),
            stop=stop_after_attempt(_RATE_LIMIT_ATTEMPTS),
            wait=self._rate_limit_wait_s,
            before_sleep=lambda s: log.warning("iNaturalist is limiting requests; waiting %.0f s.", s.upcoming_sleep),
            retry_error_callback=_last_response,
        )
        through_outages = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(len(_OUTAGE_WAITS_S) + 1),
            wait=wait_chain(*map(wait_fixed, _OUTAGE_WAITS_S)),
            reraise=True,
        )
        try:
            return through_outages(lambda: _results(through_limits(self._request, path, params)))
        except httpx.HTTPError as error:
            cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else repr(error)
            raise Unreachable(
                f"iNaturalist could not be asked ({cause}). The replies and the names resolved so far are saved: "
                "run the same command again, and check INATURALIST_BASE_URL if you set it."
            ) from None

    def _request(self, path: str, params: dict[str, str]) -> httpx.Response:
        self._client = self._client or client_for(self._base, "iNaturalist", timeout=30, headers=_HEADERS)
        self._keep_pace()
        return self._client.get(self._base + path, params=params)

    def _rate_limit_wait_s(self, state: RetryCallState) -> float:
        asked = retry_after_s(_last_response(state).headers)
        return max(_RATE_LIMIT_WAIT_S * self._interval_s / _INTERVAL_S, asked or 0)

    def _keep_pace(self) -> None:
        stamp = self._cache.with_suffix(".pace")
        with suppress(OSError, ValueError):
            time.sleep(min(self._interval_s, max(0.0, float(stamp.read_text()) + self._interval_s - time.time())))
        stamp.write_text(repr(time.time()))


def _last_response(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.result()


def _may_pass(error: BaseException) -> bool:
    import httpx

    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (500, 502, 503, 504)
    return isinstance(error, httpx.HTTPError)


def _results(response: httpx.Response) -> list[Row]:
    import httpx

    with suppress(ValueError, KeyError, TypeError):
        if isinstance(results := response.raise_for_status().json()["results"], list):
            return results
    raise httpx.DecodingError("an unreadable reply")


def _choose(name: str, results: list[Row]) -> Row | None:
    """Picks the result that the name stands for.

    The search is an autocomplete, so only a whole name counts, and never just the first result.
    """
    for field in ("name", "preferred_common_name", "matched_term"):
        hits = list({hit["id"]: hit for hit in results if fold(hit.get(field) or "") == fold(name)}.values())
        if hits:
            return hits[0] if len(hits) == 1 else _species_among(hits)
    return None


def _species_among(hits: list[Row]) -> Row | None:
    """Of several taxa with one name, returns the one species if all the others are its ancestors or subspecies."""
    species = [hit for hit in hits if hit.get("rank") == "species"]
    return species[0] if len(species) == 1 and all(_in_line(species[0], hit) for hit in hits) else None


def _in_line(one: Row, other: Row) -> bool:
    return (
        one is other or one["id"] in (other.get("ancestor_ids") or []) or other["id"] in (one.get("ancestor_ids") or [])
    )
