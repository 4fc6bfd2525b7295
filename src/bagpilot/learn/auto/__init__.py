"""The default learner: proposers of candidates, and a selection among them."""
