"""One module for each page: `layout` draws it, and `register` adds its callbacks.

The modules `analysis_*` are the parts of `new_analysis`.
"""
