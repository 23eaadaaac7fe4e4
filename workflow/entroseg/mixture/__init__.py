"""Mixture models: k-means, and EM for a hidden Markov random field."""
