"""The types at the boundary: the options that come in, and the results that go out."""
