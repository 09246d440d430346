"""`samehere run`: the same bot as one step of a workflow, with its database in an artifact."""
