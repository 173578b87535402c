"""The paper's catalogue: each theorem, example and figure, with the runs that test it.

Every module of `items` has a function `items()` and is found by itself. An item is made of tests,
each of which examines one `Run`, and of studies, which need none. Items share equal runs.
A module may hold the results of another paper, its `Source`. Those are run only when named.
"""
