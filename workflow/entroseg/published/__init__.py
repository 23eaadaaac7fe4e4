"""The two papers' own methods, as they publish them."""
