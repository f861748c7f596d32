"""The two forms of profile that an artifact may hold. Both are text; no profiler's own file is read here."""
