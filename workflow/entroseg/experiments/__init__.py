"""The papers' experiments on a user's images."""
