"""Learning from training zones: a new model, or a correction of a saved one."""
