"""Where data come from (files, or a Python caller's memory), and loading a `Dataset` from there."""
