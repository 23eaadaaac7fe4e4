"""What every numba kernel shares: caching, threads and arithmetic that vectorises."""

# glibc hands large freed arrays back to the system, and the next tile then faults their pages in
# again, for a tenth of its time. It keeps arrays up to the size of the largest that it has freed.
bytes(31 << 20)
