"""Readers, a file a format. Each gives a `TextTable` of text, so all share one idea of a number."""
