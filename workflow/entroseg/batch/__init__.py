"""The jobs of a batch: its shared model, its samples, its tables and its report."""
