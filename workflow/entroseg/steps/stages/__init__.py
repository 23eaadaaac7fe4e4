"""The six stages, each of which holds a whole image in memory."""
