"""From a path to text, JSON and XML. Nothing here knows a benchmark tool."""
