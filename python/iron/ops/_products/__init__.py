"""Matrix products and lookups, on dense or quantised weights."""
