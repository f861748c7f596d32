"""Results in plain words. Markdown, terminal text and HTML all use these, so that they say the same."""
