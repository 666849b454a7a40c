"""Compiled kernels. They see only arrays, draw no random numbers and release the GIL."""
