"""The paper's catalogue: each theorem, example and figure, with the runs that test it.

Every module of `items` has a function `items()` and is found by itself. An item is made of tests,
each of which examines one `Run`, and of studies, which need none. Items share equal runs.
"""

from collections.abc import Sequence

from verify.provenance import result_of
from verify.result import Result
from verify.run.arguments import as_list
from verify.run.plan import silent
from verify.schema.options import Progress
from verify.studies.paper.catalogue import select
from verify.studies.paper.study import check_items


def check_paper(items: str | Sequence[str] = (), *, progress: Progress | None = None) -> Result:
    """Check these items of the paper, such as "theorem-3" or "H.1"; by default all of them."""
    return result_of("paper", check_items(select(as_list(items)), progress or silent))
