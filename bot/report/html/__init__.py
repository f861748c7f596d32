"""The report's page and its charts, and what all pages share."""
