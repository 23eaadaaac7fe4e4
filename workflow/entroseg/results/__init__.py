"""From a labelled image to its maps, tables and pictures."""
