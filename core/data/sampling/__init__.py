"""From a design's rows to samples: choosing, reading, cleaning and checking them."""
