-- Where files with these hashes were last verified, by any suite.
select distinct sha256, source from cached_media where list_contains($hashes, sha256) order by all
