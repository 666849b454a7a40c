from roughclust._arrays import Array
from roughclust._core.rows import Rows

def content_order(rows: Rows) -> Array: ...
