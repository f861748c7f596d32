"""One module for each benchmark tool, which reads all of its formats. `bot.formats.registry` lists them."""
