"""From stored results to histories and comparisons. The jobs and the web pages share this."""
