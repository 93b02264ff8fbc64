"""Charts that both the page and the paper show. Their numbers, labels and captions are made here, once."""
