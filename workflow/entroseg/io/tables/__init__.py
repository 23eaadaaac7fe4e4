"""Sample sheets and legends as people save them, and the tables that we write."""


class NoValue(str):
    """Stands for a formula whose result was not saved."""
