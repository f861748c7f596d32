"""`go test -bench`."""
