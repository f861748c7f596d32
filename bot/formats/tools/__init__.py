"""One reader a benchmark tool. `bot.formats.registry` lists them."""
