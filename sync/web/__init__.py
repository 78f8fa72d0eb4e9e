"""Serves the page to browsers. The page's built files are in `page/`, and its source in `web/`."""
