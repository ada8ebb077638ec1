"""From a name to a taxon: a suite's own labels, eBird, iNaturalist."""
