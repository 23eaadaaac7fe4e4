"""Maître, Bloch and Sigelle (1994): filters and annealing schedules, compared by entropy."""
