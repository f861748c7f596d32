"""How each design estimates a change and its noise."""
