"""Datasets, held exactly, and the readers of files and arrays.

A column is held as integers times one exact unit, in the smallest machine type that fits, and
sparse if it came so. Plain decimals are converted a column at a time, and any other spelling cell
by cell.
"""
