"""The rigid-body structure: Lagrange's equations, with every coefficient taken from the data."""
