"""The items, a file for each or for a family. Their statements are restated, not quoted."""
