"""`samehere reproduce` and `samehere verify`. The search is pure, and a `Lab` runs its experiments."""
