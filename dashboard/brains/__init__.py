"""How each kind of space is drawn, in the browser and in figures for a paper."""
