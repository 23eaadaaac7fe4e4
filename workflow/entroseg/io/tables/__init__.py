"""Sample sheets and legends as people save them, and the tables that we write."""
