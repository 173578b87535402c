"""Reports, drawn from a result's records alone, so that a stored result can be drawn again.

A page (`pages/`, a file for each kind of result) turns them into `blocks`. A format
(`markdown`, `terminal`, `latex`) turns blocks into text, and alone escapes it.
"""
