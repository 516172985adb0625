"""Everything Redis: windows, books, models and the commit."""
