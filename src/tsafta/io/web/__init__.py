"""Web pages and crawl archives."""
