"""The names of an array's entries."""


def entry_name(name: str, index: tuple[int, ...]) -> str:
    """As in a formula: W[0,1]."""
    return f"{name}[{','.join(map(str, index))}]" if index else name
