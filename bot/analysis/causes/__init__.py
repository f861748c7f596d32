"""Which functions a regression's added cost is in, from the profiles of both sides. See docs/method.md."""
