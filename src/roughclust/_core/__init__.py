"""Compiled kernels. They see only arrays, draw no random numbers and release the GIL.

`rows.pxd` defines the terms and the short names that all of them use. A `.pyx` file checks shapes
and loops over blocks of rows, and the inner loops are C in `vector/`.
"""
