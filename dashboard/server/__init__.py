"""The web server: the Dash app, its frame, its other routes, and who may use it."""
