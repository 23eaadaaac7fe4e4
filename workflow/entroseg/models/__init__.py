"""Class densities, logistic regression and the Potts prior."""
