"""Every feature, timed through the command line, Python and the browser, beside 0.2.0 and any peer."""
